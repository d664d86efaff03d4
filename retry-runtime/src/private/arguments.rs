//! Giving an attempt an argument whose type the macro cannot see.

use std::marker::PhantomData;
use std::ops::Deref;

/// Takes an attempt's argument out of `next`, and leaves a clone there if another attempt may come.
///
/// # Panics
///
/// The previous attempt was said to be the last.
pub fn hand_out<T>(next: &mut Option<T>, may_retry: bool, clone: fn(&T) -> T) -> T {
    let argument = next.take().expect("no attempt follows the last");
    *next = may_retry.then(|| clone(&argument));
    argument
}

/// A generic argument. Its bounds may imply `Clone`; if not, method lookup derefs to [`Lent`].
pub struct Generic<'a, T>(pub Lent<'a, T>);

impl<T: Clone> Generic<'_, T> {
    /// A clone.
    #[must_use]
    pub fn clone_or_lend(&self) -> T {
        self.0.0.clone()
    }
}

impl<'a, T> Deref for Generic<'a, T> {
    type Target = Lent<'a, T>;

    fn deref(&self) -> &Lent<'a, T> {
        &self.0
    }
}

/// The fallback of [`Generic`].
pub struct Lent<'a, T>(pub &'a T);

impl<'a, T> Lent<'a, T> {
    /// A shared borrow.
    #[must_use]
    pub fn clone_or_lend(&self) -> &'a T {
        self.0
    }
}

/// The type of a field, for `CloneField`.
#[must_use]
pub fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

/// Method lookup reborrows a field that is a reference, and borrows any other.
pub trait View: Sized {
    /// The identity.
    #[must_use]
    fn __view(self) -> Self {
        self
    }
}

impl<T: ?Sized> View for &T {}
impl<T: ?Sized> View for &mut T {}

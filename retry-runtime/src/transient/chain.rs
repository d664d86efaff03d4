//! The forms in which an error reaches the classifiers.

use std::error::Error;
use std::ops::DerefMut;

pub(super) type Link = dyn Error + 'static;

/// An error that the classifiers can look into: an [`Error`], or something that dereferences to
/// `dyn Error`, as `anyhow::Error` and `Box<dyn Error>` do. `Kind` is inferred, and the trait is sealed.
#[diagnostic::on_unimplemented(
    message = "the ready-made classifiers cannot look inside `{Self}`",
    label = "not an error type",
    note = "if the type is your own, implement `std::error::Error` for it;",
    note = "or pick out the cause in a closure: `on = |error| transient::io(&error.cause)`;",
    note = "for `miette::Report`, that is `transient::io(AsRef::<dyn std::error::Error>::as_ref(error))`"
)]
pub trait AsError<Kind> {
    #[doc(hidden)]
    fn as_error(&self, _: Sealed) -> &Link;
}

/// No other crate can name it, and so none can implement the trait.
pub struct Sealed;

// The kinds keep apart impls that would otherwise overlap.
pub enum Concrete {}
pub enum Erased {}
pub enum Pointer {}

#[diagnostic::do_not_recommend]
impl<E: Error + 'static> AsError<Concrete> for E {
    fn as_error(&self, _: Sealed) -> &Link {
        self
    }
}

// `DerefMut` leaves out `Arc` and `&`, which are errors themselves.
#[diagnostic::do_not_recommend]
impl<P: DerefMut<Target: AsError<Erased>>> AsError<Pointer> for P {
    fn as_error(&self, _: Sealed) -> &Link {
        (**self).as_error(Sealed)
    }
}

macro_rules! erased {
    ($($object:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl AsError<Erased> for $object {
            fn as_error(&self, _: Sealed) -> &Link {
                self
            }
        }
    )*};
}
erased!(dyn Error, dyn Error + Send, dyn Error + Send + Sync);

/// An error to find the cause of.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Typed(&'a Link),
    /// It may borrow, and so its own type cannot be tested. Those of its sources can.
    Borrowing(&'a dyn Error),
}

//! Whether an attempt has changed the value of `progress`.

/// The value of `progress`, as last read.
pub struct Progress<T> {
    value: T,
    /// Whether the latest reading differed from the one before.
    pub has_changed: bool,
}

impl<T: PartialEq> Progress<T> {
    /// Starts from the value ahead of the first attempt.
    pub fn new(value: T) -> Self {
        Self { value, has_changed: false }
    }

    /// Takes in the value after a failed attempt. One that does not equal itself, as 0.0 / 0.0 does
    /// not, would differ from every other, and so is passed over.
    #[allow(clippy::eq_op, reason = "that is the test")]
    pub fn update(&mut self, value: T) {
        self.has_changed = value == value && value != self.value;
        if self.has_changed {
            self.value = value;
        }
    }
}

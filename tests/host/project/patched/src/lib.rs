//! A kernel uses this crate without naming it.

pub trait Longer: Sized {
    /// Taking `self`, it is chosen before the array's own.
    fn len(self) -> usize {
        100
    }
}

impl Longer for [u8; 2] {}

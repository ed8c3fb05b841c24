//! Telling, in generic code, whether copying a value's bits is all that cloning it would do.

/// As its bound, without the supertrait on which nothing can be specialised.
#[rustc_unsafe_specialization_marker]
trait Trivial {}

impl<T: core::clone::TrivialClone> Trivial for T {}

trait Plain {
    fn is_plain() -> bool;
}

impl<T> Plain for T {
    #[inline(always)]
    default fn is_plain() -> bool {
        false
    }
}

impl<T: Trivial> Plain for T {
    #[inline(always)]
    fn is_plain() -> bool {
        true
    }
}

/// True of numbers, references, and types that derive both `Clone` and `Copy`.
#[inline(always)]
pub fn is_plain<T>() -> bool {
    T::is_plain()
}

//! The numbers that tensor cores multiply.

use crate::AnyBits;

pub enum Format {
    F16,
    Bf16,
    Tf32,
}

pub trait Sealed: AnyBits {
    const FORMAT: Format;
    /// As a tensor core reads it.
    fn factor(self) -> f32;
    fn round_pair(values: [f32; 2]) -> [Self; 2];
}

/// What a matrix holds: `f32`, and with the feature `half`, `f16` and `bf16`. A product reads an `f32` as a *tf32*,
/// which is its sign, its exponent and the first 10 bits of its fraction.
pub trait Number: Sealed {}

impl Number for f32 {}

impl Sealed for f32 {
    const FORMAT: Format = Format::Tf32;

    #[inline(always)]
    fn factor(self) -> f32 {
        f32::from_bits(self.to_bits() & u32::MAX << 13)
    }

    #[inline(always)]
    fn round_pair(values: [f32; 2]) -> [Self; 2] {
        values
    }
}

#[cfg(feature = "half")]
macro_rules! halves {
    ($($type:ident $format:ident)*) => {$(
        impl Number for half::$type {}

        impl Sealed for half::$type {
            const FORMAT: Format = Format::$format;

            #[inline(always)]
            fn factor(self) -> f32 {
                self.to_f32()
            }

            #[inline(always)]
            fn round_pair(values: [f32; 2]) -> [Self; 2] {
                crate::device::Pair::<Self>::from_f32(values).0
            }
        }
    )*};
}

#[cfg(feature = "half")]
halves!(f16 F16 bf16 Bf16);

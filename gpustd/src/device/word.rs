//! The numbers that lanes exchange.

use super::any_bits::AnyBits;

pub(super) mod sealed {
    pub trait Bits {
        const NAME: &str;
        fn into_bits(self) -> u64;
        fn from_bits(bits: u64) -> Self;
        /// A whole number of the same width and in the same order, which for floats is `total_cmp`'s.
        fn rank(self) -> u64;
        fn from_rank(rank: u64) -> Self;
    }
}

/// An integer or float of at most 64 bits. Any bits are a valid one, so lanes may pass it through
/// shuffles and shared memory safely.
pub trait Word: AnyBits + sealed::Bits {}

/// `flips` gives the bits that turn a number into its rank, from a word full of its sign, and the sign's bit.
macro_rules! words {
    ($flips:expr; $($type:ty => $bits:ty),*) => {$(
        impl $crate::device::Word for $type {}

        impl $crate::device::word::sealed::Bits for $type {
            const NAME: &str = stringify!($type);

            #[inline(always)]
            fn into_bits(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()) as u64
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $bits).to_ne_bytes())
            }

            #[inline(always)]
            fn rank(self) -> u64 {
                let (bits, top) = (self.into_bits() as $bits, <$bits>::BITS - 1);
                (bits ^ $flips((bits >> top).wrapping_neg(), (1 as $bits) << top)) as u64
            }

            #[inline(always)]
            fn from_rank(rank: u64) -> Self {
                let (rank, top) = (rank as $bits, <$bits>::BITS - 1);
                let bits: $bits = rank ^ $flips((!rank >> top).wrapping_neg(), (1 as $bits) << top);
                Self::from_ne_bytes(bits.to_ne_bytes())
            }
        }
    )*};
}

#[cfg(feature = "half")]
pub(super) use words;

#[inline(always)]
fn no_bits<T: Default>(_signs: T, _sign: T) -> T {
    T::default()
}

#[inline(always)]
fn the_sign<T>(_signs: T, sign: T) -> T {
    sign
}

words!(no_bits; u8 => u8, u16 => u16, u32 => u32, u64 => u64, usize => usize);
words!(the_sign; i8 => u8, i16 => u16, i32 => u32, i64 => u64, isize => usize);
words!(core::ops::BitOr::bitor; f32 => u32, f64 => u64);

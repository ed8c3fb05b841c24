//! The numbers that lanes exchange.

pub(super) mod sealed {
    pub trait Bits {
        fn into_bits(self) -> u64;
        fn from_bits(bits: u64) -> Self;
    }
}

/// An integer or float of at most 64 bits. Any bits are a valid one, so lanes may pass it through
/// shuffles and shared memory safely.
pub trait Word: Copy + sealed::Bits + 'static {}

macro_rules! words {
    ($($type:ty => $bits:ty),*) => {$(
        impl Word for $type {}

        impl sealed::Bits for $type {
            #[inline(always)]
            fn into_bits(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()) as u64
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $bits).to_ne_bytes())
            }
        }
    )*};
}

words!(u8 => u8, u16 => u16, u32 => u32, u64 => u64, usize => usize, f32 => u32);
words!(i8 => u8, i16 => u16, i32 => u32, i64 => u64, isize => usize, f64 => u64);

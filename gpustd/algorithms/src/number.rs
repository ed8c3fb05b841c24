//! What each operation does to each type of number.

use core::ops::{Add, Mul};

use gpustd::__private::blocks::Operation;
use gpustd::device::Word;

pub trait Number: Word {
    /// What the operation can take without changing its result.
    fn neutral(operation: Operation) -> Self;
    fn combine(self, other: Self, operation: Operation) -> Self;
}

macro_rules! numbers {
    ($($type:ident)*: [$zero:expr, $one:expr, $greatest:ident, $least:ident], $add:ident, $multiply:ident) => {$(
        impl Number for $type {
            #[inline(always)]
            fn neutral(operation: Operation) -> Self {
                match operation {
                    Operation::Sum => $zero,
                    Operation::Product => $one,
                    Operation::Min => Self::$greatest,
                    _ => Self::$least,
                }
            }

            #[inline(always)]
            fn combine(self, other: Self, operation: Operation) -> Self {
                match operation {
                    Operation::Sum => self.$add(other),
                    Operation::Product => self.$multiply(other),
                    Operation::Min => self.min(other),
                    _ => self.max(other),
                }
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 i8 i16 i32 i64: [0, 1, MAX, MIN], wrapping_add, wrapping_mul);
numbers!(f32 f64: [-0.0, 1.0, NAN, NAN], add, mul);

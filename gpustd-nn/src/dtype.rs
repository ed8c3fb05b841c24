//! The types of a tensor's elements.

use std::fmt;

use gpustd::AnyBits;
use half::{bf16, f16};

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `f32`.
    F32,
    /// [`bf16`]: the range of `f32`, with 8 significant bits.
    BF16,
    /// [`f16`](struct@f16): up to 65,504, with 11 significant bits.
    F16,
    /// `i64`, for indices.
    I64,
    /// `u8`, for masks and raw data. It has no arithmetic.
    U8,
}

impl DType {
    /// Whether it is one of the three floats.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::BF16 | Self::F16)
    }

    pub(crate) fn is_half(self) -> bool {
        matches!(self, Self::BF16 | Self::F16)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

mod sealed {
    pub trait Sealed {}
}

/// The Rust type of a [`DType`].
pub trait Element: AnyBits + bytemuck::Pod + fmt::Debug + sealed::Sealed {
    /// Its name at run time.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($type:ty: $name:ident),*) => {$(
        impl sealed::Sealed for $type {}

        impl Element for $type {
            const DTYPE: DType = DType::$name;
        }
    )*};
}

elements!(f32: F32, bf16: BF16, f16: F16, i64: I64, u8: U8);

/// Evaluates the body with `$alias` as the Rust type of a `DType`, which the caller has checked is of that class.
macro_rules! with_type {
    (any $($rest:tt)*) => {
        $crate::dtype::with_type!([F32 f32, BF16 half::bf16, F16 half::f16, I64 i64, U8 u8] $($rest)*)
    };
    (number $($rest:tt)*) => {
        $crate::dtype::with_type!([F32 f32, BF16 half::bf16, F16 half::f16, I64 i64] $($rest)*)
    };
    (float $($rest:tt)*) => {
        $crate::dtype::with_type!([F32 f32, BF16 half::bf16, F16 half::f16] $($rest)*)
    };
    (half $($rest:tt)*) => {
        $crate::dtype::with_type!([BF16 half::bf16, F16 half::f16] $($rest)*)
    };
    ([$($name:ident $type:ty),*] $alias:ident = $dtype:expr => $body:expr) => {
        match $dtype {
            $($crate::dtype::DType::$name => {
                type $alias = $type;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => unreachable!("a kernel was asked for {other}"),
        }
    };
}

pub(crate) use with_type;

//! Approximate `f32` maths, of one or two instructions each.
//!
//! The methods of `f32` stay as exact as on Linux. These trade the last few bits, and subnormals,
//! for speed. The cpu device and native builds compute them exactly.

use core::f32::consts::{LN_2, LOG2_E};

macro_rules! approximations {
    ($($(#[$doc:meta])* $name:ident = $symbol:ident, |$x:ident| $exact:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($x: f32) -> f32 {
            #[cfg(target_os = "cuda")]
            {
                unsafe extern "C" {
                    safe fn $symbol(x: f32) -> f32;
                }
                $symbol($x)
            }
            #[cfg(not(target_os = "cuda"))]
            {
                extern crate std;
                $exact
            }
        }
    )*};
}

approximations! {
    /// The sine, for angles within a few turns of zero.
    sin = __gpustd_fast_sin, |x| x.sin();
    /// The cosine, for angles within a few turns of zero.
    cos = __gpustd_fast_cos, |x| x.cos();
    /// Two to the power `x`.
    exp2 = __gpustd_fast_exp2, |x| x.exp2();
    /// The logarithm to base 2.
    log2 = __gpustd_fast_log2, |x| x.log2();
    /// The square root.
    sqrt = __gpustd_fast_sqrt, |x| x.sqrt();
    /// One over the square root.
    rsqrt = __gpustd_fast_rsqrt, |x| x.sqrt().recip();
    /// One over `x`.
    recip = __gpustd_fast_recip, |x| x.recip();
}

/// e to the power `x`.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    exp2(x * LOG2_E)
}

/// The natural logarithm.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    log2(x) * LN_2
}

//! The kernels of `gpustd-nn`. They have a crate of their own so that an edit elsewhere does not build them again.
//!
//! It depends on `gpustd` and `half`. It is not a public interface, and may change in any release. A tensor has under 2^31
//! elements, so indices have 32 bits.

pub mod attention;
pub mod columns;
pub mod copy;
pub mod generate;
pub mod halves;
pub mod index;
pub mod map;
pub mod norm;
pub mod product;
pub mod reduce;
mod row;
pub mod run;
pub mod scalar;
pub mod softmax;
pub mod tiles;
pub mod update;
pub mod walk;
pub mod warp_norm;
pub mod window;

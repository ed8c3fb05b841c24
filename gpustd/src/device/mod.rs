//! What the lanes of a kernel use: indices, barriers, shuffles, shared memory, textures and views of outputs.
//!
//! It needs only `core`, so it also serves `#![no_std]` kernel crates. For inline PTX, use
//! `core::arch::asm!` under `#[cfg(target_os = "cuda")]`.

pub(crate) mod any_bits;
pub mod arch;
mod atomic;
pub mod fast;
#[cfg(feature = "half")]
mod halves;
pub(crate) mod instruction;
mod lane;
pub(crate) mod number;
pub(crate) mod primitive;
pub mod ptx;
mod shared;
pub(crate) mod texture;
pub(crate) mod view;
mod word;

pub use atomic::{AtomicF32, AtomicF64};
#[cfg(feature = "half")]
pub use halves::{AtomicHalf, Half, Pair};
pub use lane::{Lane, WARP_SIZE};
pub use shared::Shared;
pub use texture::{Surface, Texel, Texture};
pub use view::{Chunks, Disjoint, PerBlock, Tiles};
pub use word::Word;

#[doc(inline)]
pub use crate::__shared as shared;
#[cfg(feature = "hostcall")]
pub use crate::hostcall::{Hostcall, HostcallError};
#[doc(hidden)]
pub use shared::Request as __SharedRequest;

//! The back end of getrandom 0.3 and 0.4 on the GPU: the host's generator, through std.

extern crate std;

use core::mem::MaybeUninit;
use std::random::{DefaultRandomSource, RandomSource};

pub use crate::util::{inner_u32, inner_u64};

pub fn fill_inner(dest: &mut [MaybeUninit<u8>]) -> Result<(), crate::Error> {
    DefaultRandomSource.fill_bytes(crate::util::uninit_slice_fill_zero(dest));
    Ok(())
}

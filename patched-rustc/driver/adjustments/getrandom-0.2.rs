//! The back end of getrandom 0.2 on the GPU: the host's generator, through std.

extern crate std;

use core::mem::MaybeUninit;
use std::random::{DefaultRandomSource, RandomSource};

pub fn getrandom_inner(dest: &mut [MaybeUninit<u8>]) -> Result<(), crate::Error> {
    DefaultRandomSource.fill_bytes(crate::util::uninit_slice_fill_zero(dest));
    Ok(())
}

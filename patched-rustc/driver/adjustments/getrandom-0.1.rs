//! The back end of getrandom 0.1 on the GPU: the host's generator, through std.

extern crate std;

use std::random::{DefaultRandomSource, RandomSource};

pub fn getrandom_inner(dest: &mut [u8]) -> Result<(), crate::Error> {
    DefaultRandomSource.fill_bytes(dest);
    Ok(())
}

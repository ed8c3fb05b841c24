//! Copying with a kernel.
//!
//! Streams share the GPU's few copy engines, so a copy that waits for its turn holds up copies on other
//! streams. A kernel that waits for its turn holds up none.

use std::ffi::c_void;
use std::ptr;

use super::{Foreign, Function, Queue, Refusal};
use crate::{Device, Error};

const LANES: u32 = 256;
const LANE_BYTES: u64 = 16;
const MOST_BLOCKS: u64 = 1024;

pub struct Copier {
    function: Function,
    _module: Foreign,
}

impl Queue {
    /// Copies with the copier, if there is one.
    ///
    /// # Safety
    ///
    /// As for [`Copier::copy`].
    pub unsafe fn copy_with(
        &self,
        copier: Option<&Copier>,
        to: u64,
        from: u64,
        bytes: usize,
    ) -> Result<(), Refusal> {
        // SAFETY: the caller's promise.
        unsafe {
            match copier {
                Some(copier) => copier.copy(self, to, from, bytes),
                None => self.copy(to, from, bytes),
            }
        }
    }
}

impl Copier {
    pub fn load(device: &Device) -> Result<Self, Error> {
        let module: Foreign = Foreign::load(device, include_str!("copier.ptx"))?;
        Ok(Self {
            function: module.kernel("copy")?,
            _module: module,
        })
    }

    /// # Safety
    ///
    /// As for [`Queue::copy`]. The device can address both ranges, and the copier lives until the copy
    /// has ended.
    unsafe fn copy(&self, queue: &Queue, to: u64, from: u64, bytes: usize) -> Result<(), Refusal> {
        let is_aligned: bool = (to | from).is_multiple_of(LANE_BYTES);
        let whole: u64 = if is_aligned {
            bytes as u64 & !(LANE_BYTES - 1)
        } else {
            0
        };
        let values: [u64; 4] = [to, from, whole, bytes as u64];
        let arguments: [*const c_void; 4] =
            values.each_ref().map(|value| ptr::from_ref(value).cast());
        let blocks: u64 = (bytes as u64).div_ceil(u64::from(LANES) * LANE_BYTES);
        let grid: [u32; 3] = [blocks.clamp(1, MOST_BLOCKS) as u32, 1, 1];
        // SAFETY: the kernel takes these four, and the rest is the caller's promise.
        unsafe {
            queue.launch(
                &self.function,
                (grid, [LANES, 1, 1], 0),
                &arguments,
                &[8; 4],
            )
        }
    }
}

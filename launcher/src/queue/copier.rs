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
    pub unsafe fn copy(
        &self,
        queue: &Queue,
        to: u64,
        from: u64,
        bytes: usize,
    ) -> Result<(), Refusal> {
        // The driver aligns what it allocates, but another library may hand over a part of that.
        if !(to | from).is_multiple_of(LANE_BYTES) {
            // SAFETY: the caller's promise.
            return unsafe { queue.copy(to, from, bytes) };
        }
        let values: [u64; 3] = [to, from, bytes as u64];
        let arguments: [*const c_void; 3] =
            values.each_ref().map(|value| ptr::from_ref(value).cast());
        let blocks: u64 = (bytes as u64).div_ceil(u64::from(LANES) * LANE_BYTES);
        let grid: [u32; 3] = [blocks.clamp(1, MOST_BLOCKS) as u32, 1, 1];
        // SAFETY: the kernel takes these three, and the rest is the caller's promise.
        unsafe {
            queue.launch(
                &self.function,
                (grid, [LANES, 1, 1], 0),
                &arguments,
                &[8; 3],
            )
        }
    }
}

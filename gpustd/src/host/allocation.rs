//! A piece of a device's memory.

use gpustd_launcher::queue::Refusal;

use super::{Device, Error, Result};

/// Freed when its buffer, and all the work that uses it, are gone.
pub(super) struct Allocation {
    pub device: Device,
    pub address: u64,
    pub bytes: usize,
}

impl Allocation {
    /// It holds arbitrary numbers.
    pub fn new(device: Device, bytes: usize) -> Result<Self> {
        device.check()?;
        let address = device.0.allocator.allocate(bytes);
        Ok(Self {
            device,
            address: address.map_err(|refusal| not_allocated(device, bytes, refusal))?,
            bytes,
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: work keeps the allocation until it ends.
        unsafe { self.device.0.allocator.free(self.address, self.bytes) };
    }
}

pub(super) fn not_allocated(device: Device, bytes: usize, refusal: Refusal) -> Error {
    match refusal {
        Refusal::Full => Error::OutOfMemory {
            bytes: bytes as u128,
        },
        other => device.refused(other),
    }
}

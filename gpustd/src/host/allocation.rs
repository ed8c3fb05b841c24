//! A piece of a device's memory.

use gpustd_launcher::queue::{ALIGN, Refusal};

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

pub(super) fn bytes_of<T>(len: usize) -> Result<usize> {
    const {
        assert!(
            align_of::<T>() <= ALIGN,
            "an element may be aligned to 256 bytes at most"
        )
    };
    let bytes = len as u128 * size_of::<T>() as u128;
    isize::try_from(bytes)
        .map(|bytes| bytes as usize)
        .map_err(|_| Error::OutOfMemory { bytes })
}

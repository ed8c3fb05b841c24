//! Reusing the memory of buffers without waiting for their work.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::{fmt, mem};

use gpustd_launcher::queue::ALIGN;

use super::allocation::Allocation;
use super::sizes::bytes_of;
use super::uses::{Claim, Uses};
use super::{Buffer, Device, Error, Result, lock};
use crate::AnyBits;

/// An allocation, with the work that still uses it.
#[derive(Clone)]
struct Block(Arc<Allocation>, Arc<Uses>);

/// The blocks that no buffer has, by their size.
type Shelves = Mutex<HashMap<usize, Vec<Block>>>;

/// Hands out buffers for intermediate results, with no call to the driver once it is warm.
///
/// A buffer that is dropped goes back at once, even while work uses it, and the next buffer's work is ordered
/// after that. So give each stream a pool of its own, or they will wait for each other. Dropping the pool
/// frees what it keeps.
pub struct Pool {
    device: Device,
    shelves: Arc<Shelves>,
}

/// Gives a block back when its buffer is dropped.
struct Lease(Block, Weak<Shelves>);

impl Drop for Lease {
    fn drop(&mut self) {
        let Self(block @ Block(allocation, uses), shelves) = &*self;
        if let Some(shelves) = shelves.upgrade().filter(|_| !uses.is_retained()) {
            lock(&shelves)
                .entry(allocation.bytes)
                .or_default()
                .push(block.clone());
        }
    }
}

/// There are eight sizes for each doubling, so that buffers of about one size share blocks.
fn rounded(bytes: usize) -> usize {
    bytes
        .max(1)
        .next_multiple_of((bytes.next_power_of_two() / 16).max(ALIGN))
}

impl Pool {
    /// An empty pool.
    pub fn new(device: Device) -> Self {
        Self {
            device,
            shelves: Arc::default(),
        }
    }

    /// `len` arbitrary values, as from [`Buffer::unfilled`].
    pub fn unfilled<T: AnyBits>(&self, len: usize) -> Result<Buffer<T>> {
        self.device.check()?;
        let bytes: usize = rounded(bytes_of::<T>(len)?);
        let kept: Option<Block> = lock(&self.shelves).get_mut(&bytes).and_then(Vec::pop);
        let block: Block = kept.map_or_else(|| self.allocate(bytes), Ok)?;
        let mut buffer: Buffer<T> = Buffer::over(Arc::clone(&block.0), Arc::clone(&block.1), len);
        buffer.lease = Some(Box::new(Lease(block, Arc::downgrade(&self.shelves))));
        Ok(buffer)
    }

    /// If the device is full, the blocks of other sizes make room.
    fn allocate(&self, bytes: usize) -> Result<Block> {
        let allocation: Allocation = match Allocation::new(self.device, bytes) {
            Err(Error::OutOfMemory { .. }) => {
                let kept: HashMap<usize, Vec<Block>> = mem::take(&mut *lock(&self.shelves));
                kept.into_values()
                    .flatten()
                    .for_each(|block| block.1.wait(&Claim::whole(true)));
                Allocation::new(self.device, bytes)
            }
            result => result,
        }?;
        Ok(Block(Arc::new(allocation), Arc::default()))
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Pool").field(&self.device).finish()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rounding_wastes_at_most_an_eighth() {
        for bytes in (2048..1 << 20).step_by(37).chain([isize::MAX as usize]) {
            assert!(
                (bytes..=bytes + bytes / 8).contains(&super::rounded(bytes)),
                "{bytes}"
            );
        }
    }
}

//! The device memory behind tensors.
//!
//! Freeing a buffer waits for the kernels that use it. So buffers are kept and used again, which needs no wait: all work goes
//! to one stream, in order.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpustd::host::{self, Buffer, Device};

use crate::dtype::{DType, Element};
use crate::error::Result;

/// A `Buffer` of any element.
type Block = Box<dyn Any + Send + Sync>;
/// A type, and a size in bytes.
type Class = (DType, usize);

static SPARE: Mutex<BTreeMap<Class, Vec<Block>>> = Mutex::new(BTreeMap::new());
static RESERVED: AtomicUsize = AtomicUsize::new(0);

/// No lock in this crate guards anything that a panic could leave half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Storage {
    class: Class,
    /// None only while it is dropped.
    block: Option<Block>,
}

impl Storage {
    /// Room for at least `len` elements, which are arbitrary.
    pub fn new<T: Element>(len: usize) -> Result<Self> {
        let len: usize = len
            .max(1)
            .next_multiple_of((len.next_power_of_two() / 32).max(256));
        let class: Class = (T::DTYPE, len * size_of::<T>());
        let spare: Option<Block> = lock(&SPARE).get_mut(&class).and_then(Vec::pop);
        let block: Block = match spare {
            Some(block) => block,
            None => {
                let allocate = || Buffer::<T>::unfilled(Device::get()?, len);
                let buffer: Buffer<T> = match allocate() {
                    Err(host::Error::OutOfMemory { .. }) => {
                        release_memory().and_then(|()| Ok(allocate()?))?
                    }
                    result => result?,
                };
                RESERVED.fetch_add(class.1, Relaxed);
                Box::new(buffer)
            }
        };
        Ok(Self {
            class,
            block: Some(block),
        })
    }

    pub fn dtype(&self) -> DType {
        self.class.0
    }

    pub fn buffer<T: Element>(&self) -> &Buffer<T> {
        self.block
            .as_ref()
            .and_then(|block| block.downcast_ref())
            .expect("the type was checked")
    }

    pub fn buffer_mut<T: Element>(&mut self) -> &mut Buffer<T> {
        self.block
            .as_mut()
            .and_then(|block| block.downcast_mut())
            .expect("the type was checked")
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        lock(&SPARE)
            .entry(self.class)
            .or_default()
            .extend(self.block.take());
    }
}

/// Waits for all operations so far. The error is that of the first kernel that failed.
pub fn synchronize() -> Result<()> {
    Ok(Device::get()?.stream().synchronize()?)
}

/// The device memory that tensors have, together with what is kept for later ones.
pub fn reserved_bytes() -> usize {
    RESERVED.load(Relaxed)
}

/// Frees the memory that is kept for later tensors. That happens anyway when the device is full.
pub fn release_memory() -> Result<()> {
    synchronize()?;
    let spare: BTreeMap<Class, Vec<Block>> = std::mem::take(&mut lock(&SPARE));
    RESERVED.fetch_sub(
        spare
            .iter()
            .map(|((_, bytes), blocks)| bytes * blocks.len())
            .sum(),
        Relaxed,
    );
    Ok(())
}

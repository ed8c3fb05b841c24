//! Pinned buffers through which the server moves data beside running kernels.

use std::slice;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use cudarc::driver::sys::{self, CUresult};
use gpustd_hostcall_protocol::Errno;
use gpustd_hostcall_server::Transfer;

use super::Context;
use super::memory::PinnedMemory;
use super::stream::Stream;
use crate::Error;

/// Small enough to stay in a core's cache between the file and the bus.
const BUFFER_BYTES: usize = 1 << 20;
/// More than the server's parallel readers, so that other calls go on meanwhile.
const BUFFERS: usize = 14;

pub(crate) struct Transfers {
    streams: Vec<Stream>,
    memory: PinnedMemory,
    free: (Sender<usize>, Receiver<usize>),
    context: Arc<Context>,
}

impl Transfers {
    pub fn new(context: &Arc<Context>) -> Result<Self, Error> {
        let free = crossbeam_channel::bounded(BUFFERS);
        (0..BUFFERS).for_each(|index| free.0.send(index).expect("the channel has room"));
        Ok(Self {
            streams: (0..BUFFERS)
                .map(|_| Stream::new(context))
                .collect::<Result<_, _>>()?,
            memory: PinnedMemory::new(context, BUFFERS * BUFFER_BYTES)?,
            free,
            context: Arc::clone(context),
        })
    }

    pub fn lease(&self) -> Box<dyn Transfer + '_> {
        self.context.bind();
        Box::new(Lease {
            pool: self,
            index: self.free.1.recv().expect("the pool holds a sender"),
        })
    }
}

struct Lease<'a> {
    pool: &'a Transfers,
    index: usize,
}

impl Lease<'_> {
    fn copy(
        &mut self,
        length: usize,
        start: impl FnOnce(*mut u8, sys::CUstream) -> CUresult,
    ) -> Result<(), Errno> {
        let stream = &self.pool.streams[self.index];
        let done = length == 0
            || start(self.buffer()[..length].as_mut_ptr(), stream.raw) == CUresult::CUDA_SUCCESS
                && stream.synchronise() == CUresult::CUDA_SUCCESS;
        if done { Ok(()) } else { Err(Errno::EIO) }
    }
}

impl Transfer for Lease<'_> {
    fn buffer(&mut self) -> &mut [u8] {
        // SAFETY: the lease is the only user of this part of the memory, and no copy is under way.
        unsafe {
            slice::from_raw_parts_mut(
                self.pool.memory.start().add(self.index * BUFFER_BYTES),
                BUFFER_BYTES,
            )
        }
    }

    fn fetch(&mut self, address: u64, length: usize) -> Result<(), Errno> {
        // SAFETY: the server checked the device's range, and `copy` the buffer's.
        self.copy(length, |buffer, stream| unsafe {
            sys::cuMemcpyDtoHAsync_v2(buffer.cast(), address, length, stream)
        })
    }

    fn deliver(&mut self, address: u64, length: usize) -> Result<(), Errno> {
        // SAFETY: the server checked the device's range, and `copy` the buffer's.
        self.copy(length, |buffer, stream| unsafe {
            sys::cuMemcpyHtoDAsync_v2(address, buffer.cast(), length, stream)
        })
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool
            .free
            .0
            .send(self.index)
            .expect("the pool holds a receiver");
    }
}

//! Pinned buffers through which the server moves data beside running kernels.

use std::slice;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use gpustd_hostcall_protocol::Errno;
use gpustd_hostcall_server::Transfer;

use super::Context;
use super::memory::PinnedMemory;
use super::stream::Stream;
use super::sys::{self, CUresult};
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

fn check(result: CUresult) -> Result<(), Errno> {
    (result == CUresult::CUDA_SUCCESS)
        .then_some(())
        .ok_or(Errno::EIO)
}

impl Lease<'_> {
    fn stream(&self) -> &Stream {
        &self.pool.streams[self.index]
    }

    fn start(&self) -> *mut u8 {
        self.pool
            .memory
            .start()
            .wrapping_add(self.index * BUFFER_BYTES)
    }
}

impl Transfer for Lease<'_> {
    fn buffer(&mut self) -> &mut [u8] {
        // SAFETY: the lease is the only user of this part of the memory, and no copy is under way.
        unsafe { slice::from_raw_parts_mut(self.start(), BUFFER_BYTES) }
    }

    /// One half of the buffer fills while the other is taken.
    fn fetch(
        &mut self,
        address: u64,
        length: usize,
        take: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Result<(), Errno> {
        let step = if length <= BUFFER_BYTES {
            BUFFER_BYTES
        } else {
            BUFFER_BYTES / 2
        };
        let piece = |done: usize| {
            (
                self.start().wrapping_add(done % BUFFER_BYTES),
                step.min(length - done),
            )
        };
        let request = |done: usize| {
            if done >= length {
                return Ok(());
            }
            let (place, bytes) = piece(done);
            // SAFETY: the server checked the device's range, and nothing borrows this part of the buffer.
            check(unsafe {
                sys::cuMemcpyDtoHAsync_v2(
                    place.cast(),
                    address + done as u64,
                    bytes,
                    self.stream().raw,
                )
            })
        };
        request(0)?;
        for done in (0..length).step_by(step) {
            check(self.stream().synchronise())?;
            request(done + step)?;
            let (place, bytes) = piece(done);
            // SAFETY: this piece has arrived, and the next goes to the other half.
            if !take(unsafe { slice::from_raw_parts(place, bytes) }) {
                return check(self.stream().synchronise());
            }
        }
        Ok(())
    }

    fn deliver(&mut self, address: u64, length: usize) -> Result<(), Errno> {
        if length == 0 {
            return Ok(());
        }
        let from = self.buffer()[..length].as_ptr();
        // SAFETY: the server checked the device's range, and the copy ends before the buffer is used again.
        check(unsafe {
            sys::cuMemcpyHtoDAsync_v2(address, from.cast(), length, self.stream().raw)
        })?;
        check(self.stream().synchronise())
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

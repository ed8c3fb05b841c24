//! Streams that never wait for the null stream.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::Context;
use super::driver::{get, query};
use super::module::Function;
use super::sys::{self, CUresult};
use crate::Error;

pub(crate) struct Stream {
    pub raw: sys::CUstream,
    pub context: Arc<Context>,
    /// Another library's handle, if the stream is that library's to destroy.
    owner: Option<Box<dyn Send + Sync>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self, Error> {
        context.bind();
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the context is current.
        let raw = get("make a stream", |raw| unsafe {
            sys::cuStreamCreate(raw, flags)
        })?;
        Ok(Self {
            raw,
            context: Arc::clone(context),
            owner: None,
        })
    }

    /// # Safety
    ///
    /// `raw` is a stream of this context for as long as `owner` lives.
    pub unsafe fn borrowed(
        context: &Arc<Context>,
        raw: sys::CUstream,
        owner: Box<dyn Send + Sync>,
    ) -> Self {
        Self {
            raw,
            context: Arc::clone(context),
            owner: Some(owner),
        }
    }

    /// Success if the stream is idle, `CUDA_ERROR_NOT_READY` if it is busy, else the context's error.
    pub fn query(&self) -> CUresult {
        self.context.bind();
        // SAFETY: the stream is ours.
        query(|| unsafe { sys::cuStreamQuery(self.raw) })
    }

    /// Whether the library that owns the stream is capturing it into a graph.
    pub fn is_captured(&self) -> bool {
        let mut status: u32 = 0;
        if self.owner.is_some() {
            self.context.bind();
            // SAFETY: the stream is alive.
            unsafe { sys::cuStreamIsCapturing(self.raw, &mut status) };
        }
        status != 0
    }

    /// Waits without keeping a core busy for the whole of a long kernel. Returns the last [`Self::query`].
    pub fn wait(&self, patience: Option<Duration>) -> CUresult {
        let start = Instant::now();
        loop {
            let (result, waited) = (self.query(), start.elapsed());
            if result != CUresult::CUDA_ERROR_NOT_READY
                || patience.is_some_and(|most| waited > most)
            {
                return result;
            }
            if waited.as_millis() < 1 {
                thread::yield_now();
            } else {
                thread::sleep((waited / 16).min(Duration::from_millis(2)));
            }
        }
    }

    pub fn synchronise(&self) -> CUresult {
        self.context.bind();
        // SAFETY: the stream is ours.
        unsafe { sys::cuStreamSynchronize(self.raw) }
    }

    /// # Safety
    ///
    /// `arguments` point to values of the function's parameter types, and it may run with them.
    pub unsafe fn launch(
        &self,
        function: Function,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        arguments: &[*const c_void],
    ) -> CUresult {
        self.context.bind();
        let ([gx, gy, gz], [bx, by, bz]) = (grid, block);
        // SAFETY: the caller's promise. The driver only reads the arguments.
        unsafe {
            sys::cuLaunchKernel(
                function.0,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared_bytes,
                self.raw,
                arguments.as_ptr().cast_mut().cast(),
                ptr::null_mut(),
            )
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owner.is_some() {
            return;
        }
        self.context.bind();
        // SAFETY: the stream is ours. Work that is still queued goes on.
        unsafe { sys::cuStreamDestroy_v2(self.raw) };
    }
}

//! A point in a stream.

use std::sync::Arc;

use super::driver::{get, query};
use super::sys::{self, CUevent_flags, CUresult};
use super::{Context, Stream};
use crate::Error;

pub(crate) struct Event {
    raw: sys::CUevent,
    context: Arc<Context>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    /// An event after all that the stream holds. One that keeps the time costs the GPU more.
    pub fn record(stream: &Stream, timed: bool) -> Result<Self, CUresult> {
        let flags = if timed {
            CUevent_flags::CU_EVENT_DEFAULT
        } else {
            CUevent_flags::CU_EVENT_DISABLE_TIMING
        };
        let mut raw = std::ptr::null_mut();
        stream.context.bind();
        // SAFETY: the context is current, and the stream is its own.
        unsafe {
            sys::cuEventCreate(&mut raw, flags as u32).result()?;
            let event = Self {
                raw,
                context: Arc::clone(&stream.context),
            };
            sys::cuEventRecord(raw, stream.raw).result()?;
            Ok(event)
        }
    }

    pub fn query(&self) -> CUresult {
        self.context.bind();
        // SAFETY: the event is ours.
        query(|| unsafe { sys::cuEventQuery(self.raw) })
    }

    /// Holds the stream's later work back until the event.
    pub fn delay(&self, stream: &Stream) -> CUresult {
        stream.context.bind();
        // SAFETY: both handles are alive.
        unsafe { sys::cuStreamWaitEvent(stream.raw, self.raw, 0) }
    }

    pub fn milliseconds_since(&self, earlier: &Self) -> Result<f32, Error> {
        self.context.bind();
        // SAFETY: both events are alive.
        get("time two events", |time| unsafe {
            sys::cuEventElapsedTime(time, earlier.raw, self.raw)
        })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.context.bind();
        // SAFETY: the event is ours. Streams that wait for it still do.
        unsafe { sys::cuEventDestroy_v2(self.raw) };
    }
}

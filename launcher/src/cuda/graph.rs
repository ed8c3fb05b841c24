//! Work that was captured from a stream, and that one call launches again.

use std::ptr;
use std::sync::Arc;

use super::sys::{self, CUresult};
use super::{Context, Stream};

pub(crate) struct Graph {
    raw: sys::CUgraphExec,
    context: Arc<Context>,
}

// SAFETY: the driver's handles may be used from any thread, and only one launches a graph at a time.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

impl Graph {
    /// From now on the stream's work is kept, and does not run. Other streams and threads are not affected.
    pub fn begin(stream: &Stream) -> Result<(), CUresult> {
        stream.context.bind();
        // SAFETY: the stream is alive.
        unsafe { sys::cuStreamBeginCapture_v2(stream.raw, sys::CU_STREAM_CAPTURE_MODE_RELAXED) }
            .result()
    }

    /// The work since [`Self::begin`]. It is sent to the GPU now, so that its first launch allocates nothing.
    pub fn end(stream: &Stream) -> Result<Self, CUresult> {
        let (mut captured, mut raw) = (ptr::null_mut(), ptr::null_mut());
        stream.context.bind();
        // SAFETY: the handles are alive, and what was made from the captured graph does not need it.
        unsafe {
            sys::cuStreamEndCapture(stream.raw, &mut captured).result()?;
            let made: CUresult = sys::cuGraphInstantiateWithFlags(&mut raw, captured, 0);
            sys::cuGraphDestroy(captured);
            made.result()?;
            let graph = Self {
                raw,
                context: Arc::clone(&stream.context),
            };
            sys::cuGraphUpload(raw, stream.raw).result()?;
            stream.synchronise().result().map(|()| graph)
        }
    }

    /// # Safety
    ///
    /// The work may run again, and no other thread is launching it.
    pub unsafe fn launch(&self, stream: &Stream) -> CUresult {
        stream.context.bind();
        // SAFETY: the caller's promise.
        unsafe { sys::cuGraphLaunch(self.raw, stream.raw) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.context.bind();
        // SAFETY: the graph is ours. A launch that is under way goes on.
        unsafe { sys::cuGraphExecDestroy(self.raw) };
    }
}

//! Launches and copies that a GPU takes in one call.

use super::{Queue, QueueOn, Refusal};
use crate::cuda;

pub struct Graph(cuda::Graph);

impl Graph {
    /// What `work` puts on the queue, none of which runs now. None on the cpu device, where `work` is not called.
    /// Nothing else may use the queue meanwhile.
    pub fn capture(
        queue: &Queue,
        work: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<Option<Self>, Refusal> {
        let QueueOn::Cuda(stream) = &queue.0 else {
            return Ok(None);
        };
        cuda::Graph::begin(stream).map_err(Refusal::of)?;
        let (queued, graph) = (work(), cuda::Graph::end(stream));
        queued?;
        Ok(Some(Self(graph.map_err(Refusal::of)?)))
    }

    /// # Safety
    ///
    /// The conditions of each launch and copy hold again, and no other thread is launching the graph.
    pub unsafe fn launch(&self, queue: &Queue) -> Result<(), Refusal> {
        match &queue.0 {
            // SAFETY: the caller's promise.
            QueueOn::Cuda(stream) => Refusal::check(unsafe { self.0.launch(stream) }),
            QueueOn::Cpu(_) => Err(Refusal::other_device()),
        }
    }
}

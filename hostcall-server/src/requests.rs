//! What other threads ask of the poller, and what it tells them.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Thread};

#[derive(Default)]
pub(crate) struct Requests {
    pub stop: AtomicBool,
    /// Whether to take the text that the ring holds, and nothing else from then on.
    pub halt: AtomicBool,
    /// The number of drains asked for, and of those done.
    pub drains: AtomicU64,
    pub drained: AtomicU64,
    /// Whether the poller is gone.
    pub ended: AtomicBool,
    poller: Mutex<Option<Thread>>,
}

impl Requests {
    /// Makes this thread the one that [`Self::wake`] wakes.
    pub fn attend(&self) {
        *self.poller.lock().unwrap_or_else(PoisonError::into_inner) = Some(thread::current());
    }

    pub fn wake(&self) {
        if let Some(poller) = &*self.poller.lock().unwrap_or_else(PoisonError::into_inner) {
            poller.unpark();
        }
    }
}

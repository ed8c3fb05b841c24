//! What other threads ask of the poller.

use std::sync::atomic::{AtomicBool, AtomicU64};

#[derive(Default)]
pub(crate) struct Requests {
    pub stop: AtomicBool,
    /// The number of drains asked for, and of those done.
    pub drains: AtomicU64,
    pub drained: AtomicU64,
}

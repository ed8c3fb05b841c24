//! Drives a device from a host program: memory, streams and launches.
//!
//! Every buffer knows the work that uses it. Work on other streams waits for that work where it must,
//! the host waits before it reads or writes, and the memory lives until the work has ended. So a
//! [`Launch`] borrows nothing, and may be dropped or forgotten at any time.

// The modules behind a launch form layers, each of which imports only earlier ones: timeline, uses,
// submit, quiet, module, call, argument, kernel.

#[cfg(feature = "algorithms")]
mod algorithms;
mod argument;
mod array;
mod backoff;
mod buffer;
mod cache;
pub(crate) mod call;
#[cfg(feature = "cudarc-0-19")]
mod cudarc;
mod device;
pub(crate) mod embedded;
mod error;
pub(crate) mod kernel;
mod launch;
pub(crate) mod module;
mod pinned;
mod quiet;
mod shape;
mod standby;
mod status;
mod stream;
mod submit;
mod timeline;
mod tune;
mod uses;

pub use argument::{Argument, Arguments};
pub use array::GpuArray;
pub use buffer::{Buffer, DeviceBox};
pub use cache::TuningCache;
pub use device::{Device, DeviceInfo};
pub use error::{Error, Panic, Result};
pub use launch::Launch;
pub use pinned::PinnedBuffer;
pub use shape::Shape;
pub use stream::{Event, Stream};
pub use tune::{AutoTuner, Tuning};

#[cfg(feature = "algorithms")]
pub use crate::blocks::Operation;
#[cfg(feature = "hostcall")]
pub use crate::hostcall::serve::register;

/// Every lock here guards data that is whole between statements, so a panic elsewhere does not matter.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

//! Keeping driver calls that wait for the whole GPU away from kernels that wait for the host.
//!
//! Loading or unloading code, unpinning memory and making a stream can wait for every running kernel,
//! and hold a lock that launches and copies need. A kernel that uses std may be waiting for just such a
//! launch, to start a thread, or for a copy. So loads wait until no such kernel is in flight, and drops
//! are put off.

use std::any::Any;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::sync::{Mutex, PoisonError, RwLock};

use super::timeline::Ticket;
use super::uses::{Claim, Uses};
use super::{Device, Result, lock};

#[derive(Default)]
pub(super) struct Quiet {
    /// Read while a kernel that uses std is queued, and written during a call that must be alone.
    gate: RwLock<()>,
    launches: Uses,
    put_off: Mutex<Vec<Box<dyn Any + Send>>>,
}

impl Quiet {
    /// Queues some work, and keeps track of it if it has a kernel that uses std.
    pub fn admit<T>(
        &self,
        uses_std: bool,
        start: impl FnOnce() -> Result<(Ticket, T)>,
    ) -> Result<(Ticket, T)> {
        if !uses_std {
            return start();
        }
        let _open = self.gate.read().unwrap_or_else(PoisonError::into_inner);
        start().inspect(|(ticket, _)| self.launches.add(ticket, Claim::whole(false)))
    }

    /// Runs `load` once those kernels have ended, and starts none meanwhile.
    pub fn run<T>(&self, load: impl FnOnce() -> T) -> T {
        let _closed = self.gate.write().unwrap_or_else(PoisonError::into_inner);
        self.launches.wait(&Claim::whole(true));
        drop(mem::take(&mut *lock(&self.put_off)));
        load()
    }

    /// As [`run`](Self::run), but None if that would have to wait.
    pub fn if_idle<T>(&self, load: impl FnOnce() -> T) -> Option<T> {
        let _closed = self.gate.try_write().ok()?;
        self.launches.have_ended().then(load)
    }

    /// Drops what was put off, if the time has come.
    pub fn sweep(&self) {
        if !lock(&self.put_off).is_empty() {
            self.if_idle(|| {
                let due = mem::take(&mut *lock(&self.put_off));
                drop(due);
            });
        }
    }
}

/// A value whose drop waits for the whole GPU.
pub(super) struct DropQuietly<T: Send + 'static>(Device, ManuallyDrop<T>);

impl<T: Send> DropQuietly<T> {
    pub fn new(device: Device, value: T) -> Self {
        Self(device, ManuallyDrop::new(value))
    }
}

impl<T: Send> Deref for DropQuietly<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T: Send> Drop for DropQuietly<T> {
    fn drop(&mut self) {
        // SAFETY: the value is not used again.
        let value = unsafe { ManuallyDrop::take(&mut self.1) };
        let quiet = &self.0.0.quiet;
        lock(&quiet.put_off).push(Box::new(value));
        quiet.sweep();
    }
}

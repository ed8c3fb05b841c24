//! The work that is put on a stream while a graph is recorded.

use std::sync::{Mutex, MutexGuard};

use gpustd_launcher::queue::{Queue, Refusal};

use super::status::Status;
use super::submit::check_device;
use super::uses::Access;
use super::{Device, Error, Result, lock};

/// A kernel with its shape and arguments.
pub(super) trait Repeatable: Send + Sync {
    /// Whether every launch of it is sound.
    fn is_safe(&self) -> bool;

    fn name(&self) -> &str;

    fn uses_std(&self) -> bool;

    /// # Safety
    ///
    /// It may run now, with its memory and the status to itself.
    unsafe fn queue(&self, queue: &Queue, status: &Status) -> Result<(), Refusal>;

    /// # Safety
    ///
    /// The launch with this status has ended.
    unsafe fn conclude(&self, status: &Status) -> Result<()>;

    /// The device was lost, and the launch may still be running.
    fn abandon(&self);
}

pub(super) enum Step {
    Launch(Box<dyn Repeatable>),
    Copy { to: u64, from: u64, bytes: usize },
}

#[derive(Default)]
pub(super) struct Recorded {
    pub steps: Vec<Step>,
    pub accesses: Vec<Access>,
}

pub(super) struct Recording {
    device: Device,
    takes_unsafe_kernels: bool,
    /// None once it has ended.
    recorded: Mutex<Option<Recorded>>,
}

impl Recording {
    pub fn new(device: Device, takes_unsafe_kernels: bool) -> Self {
        Self {
            device,
            takes_unsafe_kernels,
            recorded: Mutex::new(Some(Recorded::default())),
        }
    }

    pub fn add(&self, step: Step, accesses: Vec<Access>) -> Result<()> {
        check_device(self.device, &accesses)?;
        if let Step::Launch(kernel) = &step
            && !kernel.is_safe()
            && !self.takes_unsafe_kernels
        {
            return Err(Error::InvalidArguments(format!(
                "`{}` is not a safe kernel, so its conditions may not hold at each replay; use `Graph::record_unchecked`",
                kernel.name()
            )));
        }
        let mut recorded: MutexGuard<'_, Option<Recorded>> = lock(&self.recorded);
        let ended = || {
            Error::InvalidArguments("the stream recorded a graph, and that has ended".to_owned())
        };
        let recorded: &mut Recorded = recorded.as_mut().ok_or_else(ended)?;
        accesses.iter().for_each(|access| access.uses.retain());
        recorded.steps.push(step);
        recorded.accesses.extend(accesses);
        Ok(())
    }

    pub fn end(&self) -> Recorded {
        lock(&self.recorded).take().unwrap_or_default()
    }
}

/// For what needs work to run now.
pub(super) fn cannot(action: &str) -> Error {
    Error::InvalidArguments(format!(
        "cannot {action} while a graph is recorded; only launches and copies can be, with `detach`"
    ))
}

//! Putting work on a stream.

use std::sync::Arc;

use gpustd_launcher::queue::{Queue, Refusal};

use super::timeline::{Finish, Outcome, Ticket, Timeline, Work};
use super::uses::Access;
use super::{Device, Error, Result};

/// Queues an operation after the other streams' work that is in its way.
pub(super) fn submit(
    timeline: &Arc<Timeline>,
    accesses: Vec<Access>,
    finish: Option<Box<dyn Finish>>,
    start: impl FnOnce(&Queue) -> Result<(), Refusal>,
    explain: impl FnOnce(Refusal) -> Error,
) -> Result<(Ticket, Arc<Outcome>)> {
    let memory = accesses
        .iter()
        .map(|access| Arc::clone(&access.memory))
        .collect();
    let work = Work {
        _memory: memory,
        finish,
    };
    let (work, error) = match prepare(timeline, &accesses) {
        Err(error) => (work, error),
        Ok(()) => match timeline.push(work, start) {
            Ok((ticket, outcome)) => {
                accesses
                    .into_iter()
                    .for_each(|access| access.uses.add(&ticket, access.claim));
                return Ok((ticket, outcome));
            }
            Err((work, refusal)) => (work, explain(refusal)),
        },
    };
    if let Some(finish) = work.finish {
        // SAFETY: the operation was not queued.
        unsafe { finish.cancel() };
    }
    Err(error)
}

fn prepare(timeline: &Arc<Timeline>, accesses: &[Access]) -> Result<()> {
    let device = timeline.device;
    check_device(device, accesses)?;
    (timeline.queue.check_is_running()).map_err(|refusal| device.refused(refusal))?;
    accesses
        .iter()
        .try_for_each(|access| access.uses.order(timeline, &access.claim))
}

pub(super) fn check_device(device: Device, accesses: &[Access]) -> Result<()> {
    device.check()?;
    match accesses.iter().find(|access| access.device != device) {
        Some(other) => Err(Error::InvalidArguments(format!(
            "a buffer is on {:?}, and the work on {device:?}; copy it there first",
            other.device
        ))),
        None => Ok(()),
    }
}

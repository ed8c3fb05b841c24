//! The work that uses some memory, and ordering other work after it.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::timeline::{Ticket, Timeline};
use super::{Device, Result, lock};

/// Some memory that an operation uses.
pub(super) struct Access {
    pub device: Device,
    pub address: u64,
    pub memory: Arc<dyn Any + Send + Sync>,
    pub uses: Arc<Uses>,
    pub writes: bool,
}

/// The operations that use some memory: the last to write it, and since then each stream's last to read it.
#[derive(Default)]
pub(super) struct Uses(Mutex<Vec<(Ticket, bool)>>);

impl Uses {
    fn conflicts(&self, writes: bool, except: Option<&Arc<Timeline>>) -> Vec<Ticket> {
        let mut uses = lock(&self.0);
        uses.retain(|(ticket, _)| !ticket.has_ended() || ticket.was_abandoned());
        let is_elsewhere = |ticket: &Ticket| {
            except.is_none_or(|timeline| !Arc::ptr_eq(timeline, &ticket.timeline))
        };
        uses.iter()
            .filter(|(ticket, wrote)| (writes || *wrote) && is_elsewhere(ticket))
            .map(|(ticket, _)| ticket.clone())
            .collect()
    }

    pub fn have_ended(&self) -> bool {
        self.conflicts(true, None).iter().all(Ticket::has_ended)
    }

    /// Waits until the host may read or write the memory, or the device is lost.
    pub fn wait(&self, writes: bool) {
        self.conflicts(writes, None).iter().for_each(Ticket::wait);
    }

    /// After a [`wait`](Self::wait): whether work that is in the way may still run, on a lost device.
    pub fn are_abandoned(&self, writes: bool) -> bool {
        self.conflicts(writes, None)
            .iter()
            .any(Ticket::was_abandoned)
    }

    /// Makes the stream wait until it may read or write the memory.
    pub fn order(&self, timeline: &Arc<Timeline>, writes: bool) -> Result<()> {
        for ticket in self.conflicts(writes, Some(timeline)) {
            let marker = ticket.timeline.queue.mark(false);
            marker
                .and_then(|marker| timeline.queue.wait_for(&marker))
                .map_err(|refusal| timeline.device.refused(refusal))?;
        }
        Ok(())
    }

    /// Records an operation that was [ordered](Self::order).
    pub fn add(&self, ticket: &Ticket, writes: bool) {
        let mut uses = lock(&self.0);
        // Another thread may have queued a later read on this stream meanwhile.
        let is_covered = |old: &Ticket| {
            Arc::ptr_eq(&old.timeline, &ticket.timeline) && old.number <= ticket.number
        };
        uses.retain(|(old, wrote)| !(is_covered(old) && (writes || !wrote)));
        uses.push((ticket.clone(), writes));
    }
}

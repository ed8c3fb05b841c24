//! The work that uses some memory, and ordering other work after it.

use std::any::Any;
use std::ops::{Deref, Range};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex};

use super::timeline::{Ticket, Timeline};
use super::{Device, Result, lock};

/// Past this many operations in flight, a stream's claims on one allocation are merged.
const MOST_CLAIMS: usize = 64;

/// What an operation does with an allocation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    pub addresses: Range<u64>,
    pub writes: bool,
}

impl Claim {
    pub const ALL: Range<u64> = 0..u64::MAX;

    pub fn whole(writes: bool) -> Self {
        Self {
            addresses: Self::ALL,
            writes,
        }
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let (own, others) = (&self.addresses, &other.addresses);
        (self.writes || other.writes) && own.start < others.end && others.start < own.end
    }

    /// Whether it allows all that the other does.
    pub fn covers(&self, other: &Self) -> bool {
        let (own, others) = (&self.addresses, &other.addresses);
        (self.writes || !other.writes) && own.start <= others.start && others.end <= own.end
    }

    fn widen(&mut self, other: &Self) {
        let (own, others) = (&self.addresses, &other.addresses);
        self.addresses = own.start.min(others.start)..own.end.max(others.end);
        self.writes |= other.writes;
    }
}

/// Some memory that an operation uses.
#[derive(Clone)]
pub(super) struct Access {
    pub device: Device,
    pub address: u64,
    pub memory: Arc<dyn Any + Send + Sync>,
    pub uses: Arc<Uses>,
    pub claim: Claim,
}

/// The operations that use an allocation, but for those that a later one on their stream covers.
#[derive(Default)]
pub(super) struct Uses {
    claims: Mutex<Vec<(Ticket, Claim)>>,
    is_retained: AtomicBool,
    is_orphan: AtomicBool,
}

impl Uses {
    fn conflicts(&self, claim: &Claim, except: Option<&Arc<Timeline>>) -> Vec<Ticket> {
        let mut claims = lock(&self.claims);
        claims.retain(|(ticket, _)| !ticket.has_ended() || ticket.was_abandoned());
        let is_elsewhere = |ticket: &Ticket| {
            except.is_none_or(|timeline| !Arc::ptr_eq(timeline, &ticket.timeline))
        };
        claims
            .iter()
            .filter(|(ticket, old)| claim.conflicts_with(old) && is_elsewhere(ticket))
            .map(|(ticket, _)| ticket.clone())
            .collect()
    }

    pub fn have_ended(&self) -> bool {
        self.conflicts(&Claim::whole(true), None)
            .iter()
            .all(Ticket::has_ended)
    }

    /// Waits until the host may do what it claims, or the device is lost.
    pub fn wait(&self, claim: &Claim) {
        self.conflicts(claim, None).iter().for_each(Ticket::wait);
    }

    /// After a [`wait`](Self::wait): whether work that is in the way may still run, on a lost device.
    pub fn are_abandoned(&self, claim: &Claim) -> bool {
        self.conflicts(claim, None)
            .iter()
            .any(Ticket::was_abandoned)
    }

    /// Makes the stream wait until it may do what it claims.
    pub fn order(&self, timeline: &Arc<Timeline>, claim: &Claim) -> Result<()> {
        for ticket in self.conflicts(claim, Some(timeline)) {
            let marker = ticket.timeline.queue.mark(false);
            marker
                .and_then(|marker| timeline.queue.wait_for(&marker))
                .map_err(|refusal| timeline.device.refused(refusal))?;
        }
        Ok(())
    }

    /// Records an operation that was [ordered](Self::order).
    pub fn add(&self, ticket: &Ticket, mut claim: Claim) {
        let mut claims = lock(&self.claims);
        // Another thread may have queued later work on this stream meanwhile.
        let is_earlier = |old: &Ticket| {
            Arc::ptr_eq(&old.timeline, &ticket.timeline) && old.number <= ticket.number
        };
        if claims.len() > MOST_CLAIMS {
            let earlier = claims.iter().filter(|(old, _)| is_earlier(old));
            earlier.for_each(|(_, old)| claim.widen(old));
        }
        claims.retain(|(old, claimed)| !(is_earlier(old) && claim.covers(claimed)));
        claims.push((ticket.clone(), claim));
    }

    /// Notes that the memory stays in use after its owner is gone, as by a graph. So no pool takes it back.
    pub fn retain(&self) {
        self.is_retained.store(true, Release);
    }

    pub fn is_retained(&self) -> bool {
        self.is_retained.load(Acquire)
    }

    /// Whether the memory was retained and its owner is gone, so that only graphs can reach it.
    pub fn is_orphan(&self) -> bool {
        self.is_orphan.load(Acquire)
    }
}

/// The uses of an allocation, in the hands of the buffer or array that owns it.
#[derive(Default)]
pub(super) struct Owner(pub Arc<Uses>);

impl Deref for Owner {
    type Target = Arc<Uses>;

    fn deref(&self) -> &Arc<Uses> {
        &self.0
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if self.is_retained() {
            self.is_orphan.store(true, Release);
        }
    }
}

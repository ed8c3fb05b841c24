//! Getting a port: a thread has its own, and lanes take turns with the shared ones.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::backoff::Backoff;
use crate::boot::boot;
use crate::context::{self, Role};
use crate::primitive::{self, SystemWord};
use crate::protocol::abi::MAX_THREADS;
use crate::protocol::{Port, SHARED_PORTS};

const PORTS: usize = (SHARED_PORTS + MAX_THREADS + 1) as usize;

/// For each port, the tag of its last call, and `CLAIMED` while a lane holds it.
static PORT_STATES: [AtomicU32; PORTS] = [const { AtomicU32::new(0) }; PORTS];
const CLAIMED: u32 = 1 << 16;

/// The calls that have asked for a shared port, and those that have given one back.
static TICKETS: AtomicU32 = AtomicU32::new(0);
static RETURNED: AtomicU32 = AtomicU32::new(0);

/// How many more calls must end before `ticket` may look for a port. A quarter of the ports stay
/// free, so that the search is short.
#[inline]
fn calls_ahead(ticket: u32) -> i32 {
    ticket
        .wrapping_sub(RETURNED.load(Relaxed))
        .wrapping_sub(SHARED_PORTS / 4 * 3) as i32
}

/// The use of a port for one call.
pub struct Claim {
    pub port: u16,
    pub tag: u16,
}

impl Claim {
    /// The thread's own port, or for a lane any shared one.
    #[inline]
    pub fn take() -> Self {
        // SAFETY: the context is this thread's.
        let (role, slot) = unsafe { ((*context::current()).role, (*context::current()).slot) };
        if role == Role::Lane {
            return Self::take_shared();
        }
        // SAFETY: a thread's slot is a port. Only its owner writes the state, and a worker's
        // successor acquires it with the slot.
        Self::after(slot, unsafe {
            PORT_STATES.get_unchecked(slot as usize).as_ptr().read()
        })
    }

    /// Lanes wait their turn, a warp at a time, and then take neighbouring ports. That keeps the warp
    /// together, so that its reads and writes over the bus merge.
    #[inline(never)]
    fn take_shared() -> Self {
        /// The host serves no more than a call in this many nanoseconds.
        const PER_CALL: u32 = 8;
        let ticket = TICKETS.fetch_add(1, Relaxed);
        let mut backoff = Backoff::new(Backoff::SHORT);
        while let ahead @ 1.. = calls_ahead(ticket | 31) {
            primitive::pause(
                (ahead as u32)
                    .saturating_mul(PER_CALL)
                    .clamp(backoff.next_nap() / 8, Backoff::LONG),
            );
        }
        Self::probe(ticket)
    }

    /// Some port is free, or soon will be, for each ticket whose turn has come.
    #[inline]
    fn probe(mut port: u32) -> Self {
        loop {
            if let Some(claim) = Self::try_shared(port % SHARED_PORTS) {
                return claim;
            }
            // A round of all warps' places ends one lane further on.
            port = port.wrapping_add(if port % SHARED_PORTS < SHARED_PORTS - 32 {
                32
            } else {
                33
            });
            primitive::pause(0);
        }
    }

    #[inline]
    fn try_shared(port: u32) -> Option<Self> {
        let state = &PORT_STATES[(port % SHARED_PORTS) as usize];
        if state.load(Relaxed) & CLAIMED != 0 {
            return None;
        }
        let before = state.fetch_or(CLAIMED, Acquire);
        (before & CLAIMED == 0).then(|| Self::after(port, before))
    }

    #[inline]
    fn after(port: u32, state: u32) -> Self {
        Self {
            port: port as u16,
            tag: (state as u16).wrapping_add(1),
        }
    }

    #[inline]
    pub fn words(&self) -> (&'static SystemWord, *mut Port) {
        // SAFETY: the launcher sized the region for every port that a claim can name.
        unsafe { boot().region.port(self.port).unwrap_unchecked() }
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a claim names a port.
        let state = unsafe { PORT_STATES.get_unchecked(usize::from(self.port)) };
        if u32::from(self.port) < SHARED_PORTS {
            state.store(u32::from(self.tag), Release);
            RETURNED.fetch_add(1, Relaxed);
        } else {
            // SAFETY: only the port's owner touches the state.
            unsafe { state.as_ptr().write(u32::from(self.tag)) };
        }
    }
}

//! Which of the lanes' calls may go ahead.
//!
//! Tens of thousands of lanes share a thousand ports and one limit on open files. Those that wait must
//! not use up either, or the lane that would release them could do nothing.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gpustd_hostcall_protocol::{Call, SHARED_PORTS};

/// From this many blocked ports on, a call that is known to wait is turned away.
const CROWDED: u32 = SHARED_PORTS / 2;
/// From this many on, no call may block on its port. Lanes use three quarters of the ports at a time,
/// so 64 remain for quick calls.
const FULL: u32 = SHARED_PORTS / 4 * 3 - 64;
/// If no blocked call ends for this long, they may all be waiting for one that was turned away.
const STALL: Duration = Duration::from_millis(10);
/// If no lane gets a descriptor for this long, those that have one may mean to keep it.
const HOARDING: Duration = Duration::from_secs(1);

/// Counts the shared ports whose calls have not been answered at once.
#[derive(Default)]
pub(crate) struct BlockedPorts {
    count: AtomicU32,
    /// How many such calls have ended.
    ended: AtomicU32,
}

/// Counts a shared port as blocked while it lives.
pub(crate) struct Permit(Option<Arc<BlockedPorts>>);

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(ports) = &self.0 {
            ports.count.fetch_sub(1, Relaxed);
            ports.ended.fetch_add(1, Relaxed);
        }
    }
}

impl BlockedPorts {
    pub fn permit(self: &Arc<Self>, call: Call) -> Permit {
        Permit(is_shared(call).then(|| {
            self.count.fetch_add(1, Relaxed);
            Arc::clone(self)
        }))
    }

    pub fn count(&self) -> u32 {
        self.count.load(Relaxed)
    }

    /// Whether this call must not join those that wait.
    pub fn crowd_out(&self, call: Call) -> bool {
        is_shared(call) && self.count() >= CROWDED
    }
}

fn is_shared(call: Call) -> bool {
    u32::from(call.port) < SHARED_PORTS
}

/// What becomes of a call that may block.
pub(crate) enum Verdict {
    Run,
    /// It runs, but gives its port back.
    Detach,
    Retry,
}

/// Decides which calls may block on a shared port.
pub(crate) struct PortGate {
    /// [`BlockedPorts::ended`] at the last look, and when it was first seen.
    progress: (u32, Instant),
}

impl PortGate {
    pub fn new() -> Self {
        Self {
            progress: (0, Instant::now()),
        }
    }

    /// `is_ready` may say true of a call that then waits.
    pub fn admit(
        &mut self,
        ports: &BlockedPorts,
        call: Call,
        is_ready: impl FnOnce() -> bool,
    ) -> Verdict {
        if !ports.crowd_out(call) {
            return Verdict::Run;
        }
        if !is_ready() {
            return Verdict::Retry;
        }
        if ports.count() < FULL || !call.may_detach {
            return Verdict::Run;
        }
        let ended: u32 = ports.ended.load(Relaxed);
        if ended != self.progress.0 {
            self.progress = (ended, Instant::now());
        }
        if self.progress.1.elapsed() < STALL {
            Verdict::Retry
        } else {
            Verdict::Detach
        }
    }
}

/// Makes lanes that hold no descriptor wait while a quarter of the limit is in use. The rest is for
/// those that hold one and need more.
pub(crate) struct DescriptorGate {
    quarter: u64,
    /// Rises while those that hold descriptors keep them.
    allowed: u64,
    /// When the present run of refusals began.
    refusing_since: Option<Instant>,
}

impl DescriptorGate {
    pub fn new(limit: u64) -> Self {
        let quarter: u64 = limit.div_ceil(4);
        Self {
            quarter,
            allowed: quarter,
            refusing_since: None,
        }
    }

    pub fn admits(&mut self, in_use: u64, now: Instant) -> bool {
        if in_use < self.quarter {
            self.allowed = self.quarter;
        }
        // At the limit itself, the call goes ahead and fails as it does on Linux.
        if in_use < self.allowed || self.allowed / 4 >= self.quarter {
            self.refusing_since = None;
            return true;
        }
        if now - *self.refusing_since.get_or_insert(now) >= HOARDING {
            self.allowed = self.allowed.saturating_add(self.quarter);
            self.refusing_since = Some(now);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_wait_for_descriptors_only_while_others_give_them_back() {
        let (mut gate, start) = (DescriptorGate::new(1000), Instant::now());
        let mut admits = |in_use, ms| gate.admits(in_use, start + Duration::from_millis(ms));
        for ms in (0..9000).step_by(900) {
            assert!(admits(249, ms) && !admits(250, ms + 800));
        }
        assert!(!admits(250, 10_000) && admits(499, 10_000) && !admits(500, 10_000));
        assert!(!admits(500, 11_000) && !admits(750, 12_000));
        assert!(admits(1000, 12_000));
        assert!(admits(10, 12_000) && !admits(250, 12_000));
    }
}

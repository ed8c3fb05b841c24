//! Whether the device runs a second grid beside the first.
//!
//! CUDA does not promise it, and some virtual machines do not. There a thread would never start, and
//! whoever joins it would hang. So until two grids have been seen together, the wait for one has an end.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use crate::backoff::Backoff;
use crate::context::{Role, role};
use crate::primitive;
use crate::protocol::Errno;

/// The error of a grid that did not start beside the first.
pub const MISSING: Errno = Errno::EOPNOTSUPP;

/// What [`MISSING`] means, for the user.
pub const EXPLANATION: &str = "no second kernel started beside this one within 5 s, and threads and \
    par::launch need one; this GPU seems to run one kernel at a time, as it may under WSL2 or a profiler";

/// In nanoseconds.
pub(crate) const PATIENCE: u64 = 5_000_000_000;

static SEEN: AtomicU32 = AtomicU32::new(0);

#[inline]
pub fn is_seen() -> bool {
    SEEN.load(Relaxed) != 0
}

#[inline]
pub(crate) fn note() {
    SEEN.store(1, Relaxed);
}

/// Waits until a grid that has been asked for calls [`note`]. Only the main thread need wait: anyone
/// else runs in a second grid already, or in a host program.
#[inline]
pub(crate) fn confirm() -> Result<(), Errno> {
    if is_seen() || role() != Role::Main {
        Ok(())
    } else {
        wait()
    }
}

#[cold]
#[inline(never)]
fn wait() -> Result<(), Errno> {
    let mut backoff = Backoff::eager(Backoff::SHORT);
    // Naps are counted, not the clock: that runs on while the process is stopped.
    let mut waited: u64 = 0;
    while !is_seen() {
        if waited > PATIENCE {
            return Err(MISSING);
        }
        let before = primitive::clock();
        backoff.pause();
        waited += (primitive::clock() - before).min(PATIENCE / 100);
    }
    Ok(())
}

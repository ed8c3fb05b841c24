//! The device's own clock.

use core::time::Duration;

use crate::primitive;

/// The time since some fixed point, the same on every thread.
#[inline]
pub fn monotonic() -> Duration {
    Duration::from_nanos(primitive::clock())
}

/// The clock's reading `timeout` from now.
pub(crate) fn deadline(timeout: Duration) -> u64 {
    let nanoseconds = timeout.as_secs().saturating_mul(1_000_000_000);
    primitive::clock()
        .saturating_add(nanoseconds)
        .saturating_add(u64::from(timeout.subsec_nanos()))
}

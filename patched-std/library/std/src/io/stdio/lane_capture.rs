//! Lanes print into the capture of the test that launched them, as threads do into their spawner's.

use gpustd_libc::kernel::{bequeath_capture, inherited_capture};

use super::{LocalStream, OUTPUT_CAPTURE_USED};
use crate::cell::Cell;
use crate::mem::ManuallyDrop;
use crate::ptr;
use crate::sync::Arc;
use crate::sync::atomic::Ordering::Relaxed;

/// Keeps alive what this thread has bequeathed.
struct Bequest(Cell<Option<LocalStream>>);

impl Drop for Bequest {
    fn drop(&mut self) {
        bequeath_capture(ptr::null_mut());
    }
}

thread_local! {
    static BEQUEST: Bequest = const { Bequest(Cell::new(None)) };
}

/// Follows each change of this thread's capture.
pub(super) fn bequeath(sink: &Option<LocalStream>) {
    if sink.is_some() || OUTPUT_CAPTURE_USED.load(Relaxed) {
        let _ = BEQUEST.try_with(|bequest| {
            let address = sink.as_ref().map_or(ptr::null(), Arc::as_ptr);
            bequeath_capture(address.cast_mut().cast());
            bequest.0.set(sink.clone());
        });
    }
}

/// The capture that a thread or lane starts with.
pub(super) fn inherit() -> Option<LocalStream> {
    let address = inherited_capture();
    // SAFETY: the launcher's `Bequest` holds it. Only the test harness changes that, and it keeps the
    // capture until the test has ended.
    (!address.is_null())
        .then(|| LocalStream::clone(&ManuallyDrop::new(unsafe { Arc::from_raw(address.cast()) })))
}

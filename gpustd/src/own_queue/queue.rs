//! The program's end of its queue of launches.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

use gpustd_libc::protocol::Op;
use gpustd_libc::protocol::os::Record;
use gpustd_libc::protocol::queue::{ANY, DEPTH, JOIN, Joined, NONE};
use gpustd_libc::{hostcall, kernel, overlap};

use super::{Error, Panic, Result};

/// Counts the launches that have not been joined in its low bits, and above those all that there have been.
static COUNTS: AtomicU64 = AtomicU64::new(0);
const LAUNCH: u64 = 1 << 20;

/// A launch that has been queued. It goes on if this is dropped, and
/// [`Stream::synchronize`](super::Stream::synchronize) then reports its failure.
#[derive(Debug)]
#[must_use = "a launch reports its errors through `wait`"]
pub struct Launch(pub(super) Result<u64>);

impl Launch {
    /// Blocks until this launch has ended, and every other that has been queued.
    pub fn wait(self) -> Result<()> {
        join(self.0?)
    }

    /// Lets the work go on unattended. The error is that of arguments that were refused.
    pub fn detach(self) -> Result<()> {
        self.0.map(drop)
    }
}

/// The number of a launch for which the queue has room. The caller must queue it.
#[inline]
pub(super) fn reserve() -> Result<u64> {
    if kernel::lane().is_some() {
        return Err(Error::Device(
            "a lane cannot launch a kernel; launch it from a thread".to_owned(),
        ));
    }
    if !overlap::is_seen() {
        check_overlap()?;
    }
    loop {
        let counts: u64 = COUNTS.fetch_add(LAUNCH + 1, Relaxed);
        if counts % LAUNCH < DEPTH as u64 {
            return Ok(counts / LAUNCH);
        }
        COUNTS.fetch_sub(1, Relaxed);
        join(NONE)?;
    }
}

/// A queued kernel would never start on a GPU that runs one at a time. An empty grid finds that out.
#[cold]
#[inline] // So that only a program that launches has the grid's code.
fn check_overlap() -> Result<()> {
    crate::par::launch(1, 1, |_| ()).map_err(|error| Error::Device(error.to_string()))
}

/// Waits until no kernel uses a buffer that the caller can reach.
#[inline]
pub(super) fn settle() -> Result<()> {
    match COUNTS.load(Acquire) % LAUNCH {
        0 => Ok(()),
        _ => join(NONE),
    }
}

pub(super) fn synchronize() -> Result<()> {
    match COUNTS.load(Acquire) {
        0 => Ok(()),
        _ => join(ANY),
    }
}

#[inline(never)]
fn join(wanted: u64) -> Result<()> {
    let mut output = [MaybeUninit::<u8>::uninit(); Joined::MAX_BYTES];
    let lost = || Error::DeviceLost("a queued kernel has stopped it".to_owned());
    let bytes: usize =
        hostcall::call(Op::Launch, [JOIN, wanted, 0, 0], &[], &mut output).map_err(|_| lost())?;
    // SAFETY: the call wrote that many.
    let (joined, text) =
        Joined::split_from(unsafe { output[..bytes].assume_init_ref() }).ok_or_else(lost)?;
    fence(Acquire);
    COUNTS.fetch_sub(joined.launches.into(), Release);
    match joined.failure {
        0 => Ok(()),
        _ => Err(failure(joined, text)),
    }
}

#[cold]
fn failure(joined: Joined, mut text: &[u8]) -> Error {
    let [kernel, file, message] = [joined.kernel_bytes, joined.file_bytes, u16::MAX].map(|bytes| {
        let taken: Option<&[u8]> = text.split_off(..text.len().min(bytes.into()));
        String::from_utf8_lossy(taken.unwrap_or_default()).into_owned()
    });
    let Joined {
        line,
        column,
        block,
        lane,
        ..
    } = joined;
    match joined.failure {
        Joined::PANIC => Error::Panic(Box::new(Panic {
            kernel,
            message,
            file,
            line,
            column,
            block,
            lane,
        })),
        Joined::NO_VARIANT => Error::Load(message),
        _ => Error::InvalidShape(message),
    }
}

//! Forwards the signals that the program handles. The host catches them, and one of the program's threads asks for each.

use std::collections::HashMap;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{mem, ptr};

use libc::{SIG_DFL, SIG_IGN, c_int};
use rustix::pipe::PipeFlags;

use super::wire::{Error, Result, check, retry};

/// The pipe that caught signals wait in. A handler can run at any time, so it is never closed.
static PIPE: OnceLock<Result<(OwnedFd, OwnedFd)>> = OnceLock::new();
static WRITER: AtomicI32 = AtomicI32::new(-1);

/// A fault of the host's own code cannot wait for the device.
const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

fn reader() -> Result<&'static OwnedFd> {
    let open = || {
        let (reader, writer) = rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?;
        // As on Linux, signals that come faster than they are handled may be merged.
        rustix::io::ioctl_fionbio(&writer, true)?;
        WRITER.store(writer.as_raw_fd(), Relaxed);
        Ok((reader, writer))
    };
    PIPE.get_or_init(open)
        .as_ref()
        .map(|ends| &ends.0)
        .map_err(|error| *error)
}

extern "C" fn forward(_: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: Linux passes a whole record, and a handler may call `write`.
    unsafe {
        let errno: c_int = *libc::__errno_location();
        libc::write(
            WRITER.load(Relaxed),
            info.cast(),
            size_of::<libc::siginfo_t>(),
        );
        *libc::__errno_location() = errno;
    }
}

/// Sets the signal's action if one is given, and returns the one that it had.
fn exchange(signal: c_int, action: Option<&libc::sigaction>) -> Result<libc::sigaction> {
    // SAFETY: the structure is valid when zeroed. An action is one that the process had, or names our handler.
    unsafe {
        let mut earlier: libc::sigaction = mem::zeroed();
        check(libc::sigaction(
            signal,
            action.map_or(ptr::null(), ptr::from_ref),
            &mut earlier,
        ))?;
        Ok(earlier)
    }
}

/// The host's own action for each signal that the program has changed. It gets them back at the end.
#[derive(Default)]
pub struct Signals(Mutex<HashMap<c_int, libc::sigaction>>);

impl Signals {
    /// See [`ROUTE_SIGNALS`](gpustd_hostcall_protocol::os::system::ROUTE_SIGNALS).
    pub fn route(&self, changed: u64, forwarded: u64, ignored: u64) -> Result<u64> {
        let mut originals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut were_ignored: u64 = 0;
        for (signal, bit) in (1..=64).map(|signal: c_int| (signal, 1_u64 << (signal - 1))) {
            let present: Result<libc::sigaction> = exchange(signal, None);
            if present.is_ok_and(|action| action.sa_sigaction == SIG_IGN) {
                were_ignored |= bit;
            }
            if changed & bit == 0 {
                continue;
            }
            let mut action: libc::sigaction = *originals.entry(signal).or_insert(present?);
            if (forwarded | ignored) & bit != 0 && FAULTS.contains(&signal) {
                return Err(Error::INVAL);
            } else if forwarded & bit != 0 {
                reader()?;
                action.sa_sigaction = forward as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
            } else if ignored & bit != 0 {
                action.sa_sigaction = SIG_IGN;
            } else if action.sa_sigaction == SIG_IGN {
                // A handler of the host's stays: it stands for the default action.
                action.sa_sigaction = SIG_DFL;
            }
            exchange(signal, Some(&action))?;
        }
        Ok(were_ignored)
    }

    /// Waits for a forwarded signal, and writes its record.
    pub fn next(&self, info: &mut [u8]) -> Result<()> {
        retry(|| rustix::io::read(reader()?, &mut *info)).map(drop)
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for (signal, action) in self.0.get_mut().unwrap_or_else(PoisonError::into_inner) {
            // Only a signal whose action never changed can refuse.
            let _ = exchange(*signal, Some(action));
        }
    }
}

//! Turns a bad address in the device's code into a stopped device, as a GPU does, so that the host
//! program goes on.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::{mem, ptr};

use super::primitives;
use crate::Failure;

static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();
static FAULTED: AtomicBool = AtomicBool::new(false);

/// Faults in any other code still go to the handler that was there before.
pub(super) fn catch() {
    // SAFETY: a zeroed action is valid, and `handle` takes what SA_SIGINFO passes.
    EARLIER.get_or_init(|| unsafe {
        let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
        earlier
    });
}

/// Why the device's code stopped.
pub(super) fn failure() -> Failure {
    let place = "on the cpu device".to_owned();
    if FAULTED.load(SeqCst) {
        Failure::InvalidAddress(place)
    } else {
        Failure::Trap(place)
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: a running lane's flag is alive, the calls are safe in a handler, and the earlier
    // handler's flags say that it has this type.
    unsafe {
        if let Some(trapped) = primitives::current_trap_flag() {
            FAULTED.store(true, SeqCst);
            (*trapped).store(true, SeqCst);
            loop {
                libc::pause();
            }
        }
        match EARLIER.get() {
            Some(earlier)
                if earlier.sa_flags & libc::SA_SIGINFO != 0
                    && earlier.sa_sigaction > libc::SIG_IGN =>
            {
                mem::transmute::<usize, Handler>(earlier.sa_sigaction)(signal, info, context);
            }
            // The instruction runs again, and faults under the earlier action.
            Some(earlier) => _ = libc::sigaction(signal, earlier, ptr::null_mut()),
            None => _ = libc::signal(signal, libc::SIG_DFL),
        }
    }
}

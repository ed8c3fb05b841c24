//! Catches fatal signals for just long enough to write the output that is still in the ring.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU32};
use std::{mem, ptr};

use libc::{SIGBUS, SIGHUP, SIGILL, SIGINT, SIGSEGV, SIGTERM, c_int};

/// The signals that ask a process to end.
pub const REQUESTS: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

static CAUGHT: AtomicI32 = AtomicI32::new(0);
static COUNT: AtomicU32 = AtomicU32::new(0);

fn note(signal: c_int) {
    let _ = CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst);
}

extern "C" fn note_request(signal: c_int) {
    note(signal);
    COUNT.fetch_add(1, SeqCst);
}

/// The thread cannot go on, so it sleeps while the main thread ends the process. If it is the main
/// thread, it dies of the signal at once.
extern "C" fn note_fault(signal: c_int) {
    note(signal);
    // SAFETY: these functions may be called in a handler.
    unsafe {
        while libc::syscall(libc::SYS_gettid) != libc::c_long::from(libc::getpid()) {
            libc::pause();
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

extern "C" fn blame_driver(signal: c_int) {
    const MESSAGE: &str = "gpustd-run: the NVIDIA driver crashed while it loaded the image, before the \
        program started; try again, or build with --arch so that the driver need not assemble it\n";
    // SAFETY: the text is that long, and these functions may be called in a handler.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Runs `load`, in which a crash is the driver's. It would otherwise look like the program's.
pub fn blaming_driver<T>(load: impl FnOnce() -> T) -> T {
    let earlier: libc::sigaction = install(SIGSEGV, blame_driver);
    let loaded: T = load();
    // SAFETY: this was the signal's action.
    unsafe { libc::sigaction(SIGSEGV, &earlier, ptr::null_mut()) };
    loaded
}

/// With `faults`, also catches what a wild pointer causes on the cpu device.
pub fn catch(faults: bool) {
    REQUESTS
        .into_iter()
        .for_each(|signal| _ = install(signal, note_request));
    if faults {
        [SIGSEGV, SIGBUS, SIGILL]
            .into_iter()
            .for_each(|signal| _ = install(signal, note_fault));
    }
}

/// A signal that the parent ignored, as `nohup` does, stays ignored. Returns the earlier action.
fn install(signal: c_int, handler: extern "C" fn(c_int)) -> libc::sigaction {
    // SAFETY: the structures are valid when zeroed, and the handlers are async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        let earlier: libc::sigaction = action;
        if action.sa_sigaction != libc::SIG_IGN {
            action.sa_sigaction = handler as usize;
            action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
        earlier
    }
}

pub fn caught() -> Option<c_int> {
    Some(CAUGHT.load(SeqCst)).filter(|&signal| signal != 0)
}

/// How many of [`REQUESTS`] have come.
pub fn count() -> u32 {
    COUNT.load(SeqCst)
}

/// Dies by `signal`. There is no core dump: it would show the launcher, and take long to write.
pub fn die(signal: c_int) -> ! {
    // SAFETY: these calls only end the process.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}

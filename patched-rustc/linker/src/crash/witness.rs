//! Makes a process that crashes say, on stderr, which function it was working on.

use std::ffi::c_int;

use crate::llvm;

/// Starts a line that names the function at fault, as in LLVM's own errors.
pub const IN_FUNCTION: &str = "In function: ";

pub fn install() {
    for signal in [
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGILL,
        libc::SIGFPE,
        libc::SIGABRT,
        libc::SIGTRAP,
    ] {
        // SAFETY: all zeros is a valid action, and the handler only reads memory and makes system calls.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
    // LLVM's handler runs first, and then gives the signal to ours.
    llvm::name_passes_in_crashes();
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        describe(panic);
        name_last_function();
    }));
}

extern "C" fn on_signal(signal: c_int) {
    name_last_function();
    // SAFETY: it takes no pointers. The default action is back, so this ends the process.
    unsafe { libc::raise(signal) };
}

fn name_last_function() {
    llvm::with_last_function(|name| {
        for piece in [b"\n", IN_FUNCTION.as_bytes(), name, b"\n"] {
            // SAFETY: it reads just that slice.
            unsafe { libc::write(libc::STDERR_FILENO, piece.as_ptr().cast(), piece.len()) };
        }
    });
}

//! The ways in which a program ends.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use crate::context::{self, Role};
use crate::protocol::{Fault, Op, Stream};
use crate::{hostcall, output, primitive, ring};

unsafe extern "C" {
    /// The C library's. The linker removes the call from a program that registers no handler.
    safe fn gpustd_run_exit_handlers();
}

/// Runs the handlers that `atexit` was given, and then ends the program.
pub fn exit(code: i32) -> ! {
    gpustd_run_exit_handlers();
    exit_at_once(code)
}

/// Ends the program with this status, after all output so far.
pub fn exit_at_once(code: i32) -> ! {
    // The call returns only where the host is a program of its own, which goes on without us.
    let _ = hostcall::call(Op::Exit, [code as u64, 0, 0, 0], &[], &mut []);
    primitive::trap()
}

/// Ends the program as `SIGABRT` does.
pub fn abort() -> ! {
    // SAFETY: the context is this thread's.
    let out_of_memory = unsafe { (*context::current()).out_of_memory };
    claim_the_end();
    report(if out_of_memory {
        Fault::OutOfMemory
    } else {
        Fault::Abort
    })
}

/// What `llvm.trap` becomes. It needs no context, so a kernel that only computes can call it.
#[unsafe(no_mangle)]
extern "C" fn __gpustd_abort() -> ! {
    claim_the_end();
    report(Fault::Abort)
}

/// What inline PTX becomes on the cpu device.
#[unsafe(no_mangle)]
extern "C" fn __gpustd_inline_ptx() -> ! {
    claim_the_end();
    report(Fault::InlinePtx)
}

/// Called by a function whose frame does not fit on the data stack.
#[unsafe(no_mangle)]
#[cold]
#[inline(never)]
pub(crate) extern "C" fn __gpustd_stack_overflow() -> ! {
    claim_the_end();
    // SAFETY: the context is this thread's, and nothing else will run on it.
    let context = unsafe { &*context::current() };
    let (name, fault): (&[u8], Fault) = match context.role {
        Role::Main => (b"main", Fault::MainStackOverflow),
        Role::Lane if context.is_pool_lane => (b"<unknown>", Fault::ThreadStackOverflow),
        Role::Lane => (b"<kernel lane>", Fault::LaneStackOverflow),
        Role::Spawned if context.name_bytes == 0 => (b"<unknown>", Fault::ThreadStackOverflow),
        Role::Spawned => (
            &context.name[..usize::from(context.name_bytes)],
            Fault::ThreadStackOverflow,
        ),
    };
    output::append(Stream::Err, b"\nthread '");
    output::append(Stream::Err, name);
    output::append(
        Stream::Err,
        b"' has overflowed its stack\nfatal runtime error: stack overflow, aborting\n",
    );
    report(fault)
}

/// Returns on the first thread to fail. The others wait for the end, so that there is one message.
fn claim_the_end() {
    static CLAIMED: AtomicU32 = AtomicU32::new(0);
    if CLAIMED.swap(1, Relaxed) != 0 {
        loop {
            primitive::pause(1_000_000);
        }
    }
}

/// A launcher dies on reading the record. A host program that goes on needs the device stopped,
/// because other lanes may wait for a lock that this one holds.
fn report(fault: Fault) -> ! {
    let position = ring::push_fault(fault);
    ring::wait_until_retired(position + 1);
    primitive::trap()
}

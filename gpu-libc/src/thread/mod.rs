//! Threads. Each runs on a worker, which is one warp, with a data stack from the heap.

mod handle;
mod worker;

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};
use core::time::Duration;

use handle::Thread;
pub use handle::{JoinHandle, own_id, set_result};
pub(crate) use worker::crowds_device;

use crate::boot::boot;
use crate::primitive::{self, Entry};
use crate::protocol::Errno;
use crate::protocol::abi::MAX_STACK_BYTES;
use crate::{context, futex};

/// Starts a thread. A `stack_size` of zero means the launcher's default. Fails with `EAGAIN` when the
/// device has no room for another thread, or the heap none for its stack.
///
/// # Safety
///
/// `entry(argument)` may be called on another thread, and does not unwind.
pub unsafe fn spawn(
    stack_size: usize,
    entry: Entry,
    argument: *mut u8,
) -> Result<JoinHandle, Errno> {
    let size = if stack_size == 0 {
        default_stack_size()
    } else {
        stack_size
    };
    if size as u64 > MAX_STACK_BYTES {
        return Err(Errno::EAGAIN);
    }
    worker::reserve()?;
    let Some(thread) = Thread::new(context::area_bytes(size), entry, argument) else {
        worker::unreserve();
        return Err(Errno::EAGAIN);
    };
    worker::submit(thread);
    Ok(JoinHandle(thread))
}

/// The stack size of a thread that does not ask for one.
pub fn default_stack_size() -> usize {
    boot().thread_stack_bytes as usize
}

pub fn sleep(duration: Duration) {
    static NEVER: AtomicU32 = AtomicU32::new(0);
    futex::wait(&NEVER, 0, Some(duration));
}

pub fn yield_now() {
    primitive::pause(200);
}

/// Names the thread in the report of a stack overflow.
pub fn set_name(name: &[u8]) {
    // SAFETY: the context is this thread's.
    unsafe {
        let context = context::current();
        let length = name.len().min(size_of_val(&(*context).name));
        (&raw mut (*context).name)
            .cast::<u8>()
            .copy_from_nonoverlapping(name.as_ptr(), length);
        (*context).name_bytes = length as u8;
    }
}

pub fn is_main() -> bool {
    context::role() == context::Role::Main
}

/// The size for a pool of threads.
pub fn available_parallelism() -> usize {
    boot().parallelism as usize
}

/// A number that no other thread or lane of this run has.
pub fn os_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    // SAFETY: the context is this thread's.
    let id = unsafe { &mut (*context::current()).id };
    if *id == 0 {
        *id = NEXT.fetch_add(1, Relaxed);
    }
    *id
}

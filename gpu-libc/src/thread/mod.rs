//! Threads. Each runs on a worker, which is one warp, with a data stack from the heap.

mod stack;
mod worker;

use core::alloc::Layout;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicU32, AtomicU64};
use core::time::Duration;

pub(crate) use stack::free_spare as free_spare_stack;
pub(crate) use worker::crowds_device;

use crate::backoff::Backoff;
use crate::boot::boot;
use crate::context::{self, Context, Role};
use crate::primitive::{self, Entry};
use crate::protocol::Errno;
pub use crate::protocol::abi::Lane;
use crate::protocol::abi::MAX_STACK_BYTES;
use crate::{futex, heap};

/// What a spawner shares with its thread. The one that lets go last frees it.
struct Thread {
    entry: Entry,
    argument: *mut u8,
    area: *mut u8,
    area_bytes: usize,
    /// `RUNNING`, then `ENDED` or `DETACHED`.
    state: AtomicU32,
}

const RUNNING: u32 = 0;
const ENDED: u32 = 1;
const DETACHED: u32 = 2;

impl Thread {
    /// Allocates a thread and its stack.
    fn new(area_bytes: usize, entry: Entry, argument: *mut u8) -> Option<*mut Self> {
        let this: *mut Self = heap::alloc(Layout::new::<Self>()).cast();
        if this.is_null() {
            return None;
        }
        let area = stack::alloc(area_bytes);
        // SAFETY: `this` is a fresh allocation of this type.
        unsafe {
            if area.is_null() {
                Self::free(this);
                return None;
            }
            this.write(Self {
                entry,
                argument,
                area,
                area_bytes,
                state: AtomicU32::new(RUNNING),
            });
        }
        Some(this)
    }

    unsafe fn free(this: *mut Self) {
        // SAFETY: the caller is the last owner.
        unsafe { heap::dealloc(this.cast(), Layout::new::<Self>()) }
    }

    /// Runs the thread to its end on the calling worker, and frees its stack.
    unsafe fn run(this: *mut Self, role: Role) {
        unsafe fn start(this: *mut u8) {
            // SAFETY: the thread lives until `finish`, and its spawner vouched for the entry.
            unsafe { ((*this.cast::<Thread>()).entry)((*this.cast::<Thread>()).argument) };
            context::run_exit_hooks();
        }
        // SAFETY: the area is the thread's own, and the worker lends its port and cache meanwhile.
        unsafe {
            let worker: *mut Context = primitive::context();
            let (area, area_bytes) = ((*this).area, (*this).area_bytes);
            let (context, left) = context::lay_out(area, area_bytes, role, (*worker).slot);
            (*context).cache = (*worker).cache;
            primitive::call_on(context, left, start, this.cast());
            stack::free(area, area_bytes);
        }
    }

    /// Lets a joiner go on.
    unsafe fn finish(this: *mut Self) {
        // SAFETY: the thread is alive until the swap. Waking uses only the address.
        unsafe {
            let state = &raw const (*this).state;
            if (*state).swap(ENDED, AcqRel) == DETACHED {
                Self::free(this);
            } else {
                primitive::wake(state, 1);
            }
        }
    }
}

/// A thread that can be waited for. Dropping the handle detaches it.
pub struct JoinHandle(*mut Thread);

// SAFETY: the handle touches only the thread's atomic state.
unsafe impl Send for JoinHandle {}
// SAFETY: a shared handle offers nothing.
unsafe impl Sync for JoinHandle {}

impl JoinHandle {
    /// Waits until the thread and its exit hook have ended.
    pub fn join(self) {
        // SAFETY: the thread lives until the handle is dropped.
        let state = unsafe { &(*self.0).state };
        let mut backoff = Backoff::eager(Backoff::SHORT);
        while state.load(Relaxed) == RUNNING {
            // SAFETY: the word is borrowed.
            unsafe { primitive::wait(state, RUNNING, backoff.next_nap(), u64::MAX) };
        }
        // Dropping the handle acquires what the thread did.
    }
}

impl Drop for JoinHandle {
    fn drop(&mut self) {
        // SAFETY: the thread lives until both owners have let go.
        unsafe {
            let state = &(*self.0).state;
            if state.load(Acquire) == ENDED || state.swap(DETACHED, AcqRel) == ENDED {
                Thread::free(self.0);
            }
        }
    }
}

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
    let Some(thread) = Thread::new(stack::area_bytes(size), entry, argument) else {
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
        let context = primitive::context();
        let length = name.len().min(size_of_val(&(*context).name));
        (&raw mut (*context).name)
            .cast::<u8>()
            .copy_from_nonoverlapping(name.as_ptr(), length);
        (*context).name_bytes = length as u8;
    }
}

/// The size for a pool of threads.
pub fn available_parallelism() -> usize {
    boot().parallelism as usize
}

/// A number that no other thread or lane of this run has.
pub fn os_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    // SAFETY: the context is this thread's.
    let id = unsafe { &mut (*primitive::context()).id };
    if *id == 0 {
        *id = NEXT.fetch_add(1, Relaxed);
    }
    *id
}

/// Sets the one function that runs when this thread or lane ends.
#[inline]
pub fn at_exit(hook: fn()) {
    // SAFETY: the context is this thread's.
    unsafe { (*primitive::context()).at_exit = Some(hook) };
    crate::kernel::await_exit_hook();
}

/// Where the caller is in its grid, if it is a kernel lane.
pub fn lane() -> Option<Lane> {
    // SAFETY: the context is this thread's, and a replayed lane outlives its replay.
    match unsafe { (*primitive::context()).replayed_lane.as_ref() } {
        Some(lane) => Some(*lane),
        None => (context::role() == Role::Lane).then(crate::kernel::position),
    }
}

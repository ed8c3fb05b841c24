//! One thread's life, from its allocation until it is joined or detached.

use core::alloc::Layout;
use core::mem::ManuallyDrop;
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::backoff::Backoff;
use crate::context::{self, Context, Role};
use crate::heap::{self, spare};
use crate::primitive::{self, Entry};

/// What a spawner shares with its thread. The one that lets go last frees it.
pub struct Thread {
    entry: Entry,
    argument: *mut u8,
    /// What a POSIX thread returned.
    result: *mut u8,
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
    pub fn new(area_bytes: usize, entry: Entry, argument: *mut u8) -> Option<*mut Self> {
        let this: *mut Self = heap::alloc(Layout::new::<Self>()).cast();
        if this.is_null() {
            return None;
        }
        let area =
            spare::take(area_bytes).unwrap_or_else(|| heap::alloc(spare::layout(area_bytes)));
        // SAFETY: `this` is a fresh allocation of this type.
        unsafe {
            if area.is_null() {
                Self::free(this);
                return None;
            }
            this.write(Self {
                entry,
                argument,
                result: ptr::null_mut(),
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
    pub unsafe fn run(this: *mut Self, role: Role) {
        unsafe fn start(this: *mut u8) {
            // SAFETY: the thread lives until `finish`, and its spawner vouched for the entry.
            unsafe { ((*this.cast::<Thread>()).entry)((*this.cast::<Thread>()).argument) };
            context::run_exit_hooks();
        }
        // SAFETY: the area is the thread's own, and the worker lends its port and cache meanwhile.
        unsafe {
            let worker: *mut Context = context::current();
            let (area, area_bytes) = ((*this).area, (*this).area_bytes);
            let (context, left) = context::lay_out(area, area_bytes, role, (*worker).slot);
            (*context).cache = (*worker).cache;
            (*context).thread = this.cast();
            context::call_on(context, left, start, this.cast());
            spare::give(area, area_bytes);
        }
    }

    /// Lets a joiner go on.
    pub unsafe fn finish(this: *mut Self) {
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
pub struct JoinHandle(pub(super) *mut Thread);

// SAFETY: the handle touches only the thread's atomic state.
unsafe impl Send for JoinHandle {}
// SAFETY: a shared handle offers nothing.
unsafe impl Sync for JoinHandle {}

impl JoinHandle {
    /// The thread's `pthread_t`.
    pub fn id(&self) -> usize {
        self.0.expose_provenance()
    }

    /// As [`Self::id`], leaving the thread to be joined or detached later.
    pub fn into_id(self) -> usize {
        ManuallyDrop::new(self).id()
    }

    /// # Safety
    ///
    /// `id` came from [`Self::into_id`], and has not been used so before.
    pub unsafe fn from_id(id: usize) -> Self {
        Self(ptr::with_exposed_provenance_mut(id))
    }

    /// Waits until the thread and its exit hook have ended.
    pub fn join(self) {
        // Dropping the handle acquires what the thread did.
        self.wait();
    }

    /// As [`Self::join`], with what the thread gave to [`set_result`].
    pub fn join_for_result(self) -> *mut u8 {
        self.wait();
        // SAFETY: the thread has ended, and lives until the handle is dropped.
        unsafe {
            (*self.0).state.load(Acquire);
            (*self.0).result
        }
    }

    #[inline]
    fn wait(&self) {
        // SAFETY: the thread lives until the handle is dropped.
        let state = unsafe { &(*self.0).state };
        let mut backoff = Backoff::eager(Backoff::SHORT);
        while state.load(Relaxed) == RUNNING {
            // SAFETY: the word is borrowed.
            unsafe { primitive::wait(state, RUNNING, backoff.next_nap(), u64::MAX) };
        }
    }
}

/// The caller's `pthread_t`.
pub fn own_id() -> usize {
    let context: *mut Context = context::current();
    match context::role() {
        Role::Lane => context.addr(),
        // SAFETY: the context is this thread's, and `Thread::run` set the field.
        _ => unsafe { (*context).thread }.expose_provenance(),
    }
}

/// Leaves a value for whoever joins this thread.
pub fn set_result(result: *mut u8) {
    if context::role() != Role::Lane {
        // SAFETY: as in `own_id`. Nothing reads the field before the thread has ended.
        unsafe { (*(*context::current()).thread.cast::<Thread>()).result = result };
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

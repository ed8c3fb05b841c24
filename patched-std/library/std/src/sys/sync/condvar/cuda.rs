//! A condition variable that queues its waiters.
//!
//! A futex on a GPU is polled, so all who wait on one word wake when it changes. Here each waiter
//! has its own word, on its own stack, and `notify_one` wakes exactly one.

use crate::cell::Cell;
use crate::ptr;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{Atomic, AtomicPtr};
use crate::sys::futex::{Futex, futex_wait, futex_wake};
use crate::sys::sync::Mutex;
use crate::time::Duration;

const QUEUED: u32 = 0;
const NOTIFIED: u32 = 1;

/// A waiter is in the queue, and stays alive, for as long as its state is `QUEUED`.
struct Waiter {
    state: Futex,
    previous: Cell<*mut Waiter>,
    next: Cell<*mut Waiter>,
}

pub struct Condvar {
    /// Guards `first`, `last` and the links of every queued waiter.
    queue: Mutex,
    /// Also read without the lock. A waiter joins the queue before it releases the caller's mutex,
    /// so a notifier that has held that mutex since then cannot find the queue empty.
    first: Atomic<*mut Waiter>,
    last: Atomic<*mut Waiter>,
}

impl Condvar {
    #[inline]
    pub const fn new() -> Self {
        Self {
            queue: Mutex::new(),
            first: AtomicPtr::new(ptr::null_mut()),
            last: AtomicPtr::new(ptr::null_mut()),
        }
    }

    #[inline]
    pub fn notify_one(&self) {
        if !self.first.load(Relaxed).is_null() {
            self.notify(1);
        }
    }

    #[inline]
    pub fn notify_all(&self) {
        if !self.first.load(Relaxed).is_null() {
            self.notify(usize::MAX);
        }
    }

    pub unsafe fn wait(&self, mutex: &Mutex) {
        // SAFETY: our caller holds `mutex`.
        unsafe { self.wait_optional_timeout(mutex, None) };
    }

    pub unsafe fn wait_timeout(&self, mutex: &Mutex, timeout: Duration) -> bool {
        // SAFETY: our caller holds `mutex`.
        unsafe { self.wait_optional_timeout(mutex, Some(timeout)) }
    }

    fn notify(&self, count: usize) {
        self.with_queue(|| {
            for _ in 0..count {
                let waiter = self.first.load(Relaxed);
                if waiter.is_null() {
                    break;
                }
                // SAFETY: we hold the lock and the waiter is queued. It may return as soon as it
                // sees the store, but waking uses no more than its address.
                unsafe {
                    self.unlink(&*waiter);
                    let state = &raw const (*waiter).state;
                    (*state).store(NOTIFIED, Release);
                    futex_wake(&*state);
                }
            }
        });
    }

    /// Returns false on timeout. The caller must hold `mutex`.
    unsafe fn wait_optional_timeout(&self, mutex: &Mutex, timeout: Option<Duration>) -> bool {
        let waiter = Waiter {
            state: Futex::new(QUEUED),
            previous: Cell::new(ptr::null_mut()),
            next: Cell::new(ptr::null_mut()),
        };
        // SAFETY: we hold the lock. Nothing below unwinds, or returns with the waiter queued.
        self.with_queue(|| unsafe { self.link(&waiter) });
        // SAFETY: our caller holds `mutex`.
        unsafe { mutex.unlock() };

        let mut woken = futex_wait(&waiter.state, QUEUED, timeout);
        if waiter.state.load(Acquire) == QUEUED {
            self.with_queue(|| match waiter.state.load(Relaxed) {
                // SAFETY: we hold the lock and the waiter is queued.
                QUEUED => unsafe { self.unlink(&waiter) },
                _ => woken = true,
            });
        } else {
            woken = true;
        }

        mutex.lock();
        woken
    }

    fn with_queue(&self, f: impl FnOnce()) {
        self.queue.lock();
        f();
        // SAFETY: we took the lock above.
        unsafe { self.queue.unlock() };
    }

    /// The caller must hold the queue's lock, and keep `waiter` in place while it is queued.
    unsafe fn link(&self, waiter: &Waiter) {
        let this = ptr::from_ref(waiter).cast_mut();
        let last = self.last.load(Relaxed);
        waiter.previous.set(last);
        // SAFETY: queued waiters are alive.
        match unsafe { last.as_ref() } {
            Some(last) => last.next.set(this),
            None => self.first.store(this, Relaxed),
        }
        self.last.store(this, Relaxed);
    }

    /// The caller must hold the queue's lock, and `waiter` must be queued.
    unsafe fn unlink(&self, waiter: &Waiter) {
        let (previous, next) = (waiter.previous.get(), waiter.next.get());
        // SAFETY: queued waiters are alive.
        match unsafe { previous.as_ref() } {
            Some(previous) => previous.next.set(next),
            None => self.first.store(next, Relaxed),
        }
        // SAFETY: as above.
        match unsafe { next.as_ref() } {
            Some(next) => next.previous.set(previous),
            None => self.last.store(previous, Relaxed),
        }
    }
}

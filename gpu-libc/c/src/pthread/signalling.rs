//! Condition variables and semaphores.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use gpustd_libc::{futex, thread};
use libc::{CLOCK_MONOTONIC, CLOCK_REALTIME, c_int, c_uint, clockid_t, timespec};

use super::locks::{Mutex, Patience, initialise};
use crate::errno::{Errno, Result, code, int, require};
use crate::export::functions;

/// Any signal wakes all that wait, which POSIX allows.
#[derive(Default)]
#[repr(C)]
struct Condition {
    signals: AtomicU32,
    /// The threads that still look at `signals`.
    waiters: AtomicU32,
    clock: clockid_t,
}

impl Condition {
    fn signal(&self) -> c_int {
        self.signals.fetch_add(1, Relaxed);
        futex::wake_all(&self.signals);
        0
    }

    fn wait(&self, mutex: &Mutex, patience: Patience) -> Result<()> {
        let seen: u32 = self.signals.load(Relaxed);
        self.waiters.fetch_add(1, Relaxed);
        mutex
            .unlock()
            .inspect_err(|_| _ = self.waiters.fetch_sub(1, Release))?;
        let mut waited: Result<()> = Ok(());
        while waited.is_ok() && self.signals.load(Relaxed) == seen {
            waited = patience.wait(&self.signals, seen);
        }
        self.waiters.fetch_sub(1, Release);
        mutex.lock(Patience::Endless).and(waited)
    }

    /// It may be destroyed as soon as it has been signalled, before its waiters have seen that.
    fn destroy(&self) -> c_int {
        while self.waiters.load(Acquire) != 0 {
            thread::yield_now();
        }
        0
    }
}

const MOST_POSTS: u32 = i32::MAX as u32;

fn post(semaphore: &AtomicU32) -> Result {
    let add = |count: u32| (count < MOST_POSTS).then_some(count + 1);
    semaphore
        .try_update(Release, Relaxed, add)
        .map_err(|_| Errno::EOVERFLOW)?;
    futex::wake_all(semaphore);
    Ok(0)
}

fn take(semaphore: &AtomicU32, patience: Patience) -> Result {
    while semaphore
        .try_update(Acquire, Relaxed, |count| count.checked_sub(1))
        .is_err()
    {
        patience.wait(semaphore, 0)?;
    }
    Ok(0)
}

functions! {
    pthread_condattr_init(clock: *mut clockid_t) -> c_int = initialise(clock, CLOCK_REALTIME);
    pthread_condattr_destroy(_clock: *mut clockid_t) -> c_int = 0;
    pthread_condattr_setclock(clock: &mut clockid_t, new: clockid_t) -> c_int =
        code(require(matches!(new, CLOCK_REALTIME | CLOCK_MONOTONIC), Errno::EINVAL).map(|()| *clock = new));
    pthread_cond_init(condition: *mut Condition, clock: Option<&clockid_t>) -> c_int =
        initialise(condition, Condition { clock: clock.copied().unwrap_or(CLOCK_REALTIME), ..Condition::default() });
    pthread_cond_signal(condition: &Condition) -> c_int = condition.signal();
    pthread_cond_broadcast(condition: &Condition) -> c_int = condition.signal();
    pthread_cond_destroy(condition: &Condition) -> c_int = condition.destroy();
    pthread_cond_wait(condition: &Condition, mutex: &Mutex) -> c_int = code(condition.wait(mutex, Patience::Endless));
    pthread_cond_timedwait(condition: &Condition, mutex: &Mutex, deadline: &timespec) -> c_int =
        code(condition.wait(mutex, Patience::Until(condition.clock, deadline)));

    sem_init(semaphore: *mut u32, _is_shared: c_int, count: c_uint) -> c_int =
        int(require(count <= MOST_POSTS, Errno::EINVAL).map(|()| initialise(semaphore, count) as usize));
    sem_destroy(_semaphore: &AtomicU32) -> c_int = 0;
    sem_post(semaphore: &AtomicU32) -> c_int = int(post(semaphore));
    sem_wait(semaphore: &AtomicU32) -> c_int = int(take(semaphore, Patience::Endless));
    sem_trywait(semaphore: &AtomicU32) -> c_int = int(take(semaphore, Patience::None(Errno::EAGAIN)));
    sem_timedwait(semaphore: &AtomicU32, deadline: &timespec) -> c_int =
        int(take(semaphore, Patience::Until(CLOCK_REALTIME, deadline)));
    sem_getvalue(semaphore: &AtomicU32, count: *mut u32) -> c_int = initialise(count, semaphore.load(Relaxed));
}

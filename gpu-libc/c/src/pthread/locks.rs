//! Mutexes, read-write locks and `pthread_once`. Each lies over the start of its C type, whose initialiser suits it.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};

use gpustd_libc::{futex, thread};
use libc::{
    PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, c_int, clockid_t,
    timespec,
};

use crate::errno::{Errno, Result, code, require};
use crate::export::functions;
use crate::time::until;

/// How long a call may wait.
#[derive(Clone, Copy)]
pub enum Patience<'a> {
    /// Not at all: it fails with this.
    None(Errno),
    Until(clockid_t, &'a timespec),
    Endless,
}

impl Patience<'_> {
    /// Waits for a while, if `word` holds `seen`.
    pub fn wait(self, word: &AtomicU32, seen: u32) -> Result<()> {
        match self {
            Self::None(error) => Err(error),
            Self::Until(clock, deadline) => {
                let left = until(clock, deadline)?;
                require(!left.is_zero(), Errno::ETIMEDOUT)?;
                futex::wait(word, seen, Some(left));
                Ok(())
            }
            Self::Endless => {
                futex::wait(word, seen, None);
                Ok(())
            }
        }
    }
}

const BUSY: Patience = Patience::None(Errno::EBUSY);

#[derive(Default)]
#[repr(C)]
pub struct Mutex {
    /// 0 if it is free, 1 if it is held, and 2 if threads may be waiting too.
    state: AtomicU32,
    /// How often its owner has locked it again.
    depth: AtomicU32,
    owner: AtomicUsize,
    kind: c_int,
}

impl Mutex {
    pub fn lock(&self, patience: Patience) -> Result<()> {
        match self.kind {
            PTHREAD_MUTEX_RECURSIVE if self.is_own() => {
                self.depth.fetch_add(1, Relaxed);
                return Ok(());
            }
            PTHREAD_MUTEX_ERRORCHECK if self.is_own() && !matches!(patience, Patience::None(_)) => {
                return Err(Errno::EDEADLK);
            }
            _ => {}
        }
        if self.state.compare_exchange(0, 1, Acquire, Relaxed).is_err() {
            while self.state.swap(2, Acquire) != 0 {
                patience.wait(&self.state, 2)?;
            }
        }
        self.owner.store(thread::own_id(), Relaxed);
        Ok(())
    }

    pub fn unlock(&self) -> Result<()> {
        require(
            self.kind == PTHREAD_MUTEX_NORMAL || self.is_own(),
            Errno::EPERM,
        )?;
        if self.depth.load(Relaxed) > 0 {
            self.depth.fetch_sub(1, Relaxed);
            return Ok(());
        }
        self.owner.store(0, Relaxed);
        if self.state.swap(0, Release) == 2 {
            futex::wake_all(&self.state);
        }
        Ok(())
    }

    fn is_own(&self) -> bool {
        self.owner.load(Relaxed) == thread::own_id()
    }
}

/// The number of readers, or [`WRITTEN`]. As on Linux, readers do not give way to a writer that waits.
#[repr(C)]
struct RwLock(AtomicU32);

const WRITTEN: u32 = u32::MAX;

impl RwLock {
    fn lock(&self, writes: bool, patience: Patience) -> Result<()> {
        let admit = |state: u32| {
            if writes {
                (state == 0).then_some(WRITTEN)
            } else {
                state.checked_add(1)
            }
        };
        while let Err(state) = self.0.try_update(Acquire, Relaxed, admit) {
            patience.wait(&self.0, state)?;
        }
        Ok(())
    }

    fn unlock(&self) {
        let share: u32 = if self.0.load(Relaxed) == WRITTEN {
            WRITTEN
        } else {
            1
        };
        if self.0.fetch_sub(share, Release) == share {
            futex::wake_all(&self.0);
        }
    }
}

/// Writes an object's first state, and returns the code for success.
pub unsafe fn initialise<T>(place: *mut T, value: T) -> c_int {
    place.write(value);
    0
}

functions! {
    pthread_mutexattr_init(kind: *mut c_int) -> c_int = initialise(kind, PTHREAD_MUTEX_NORMAL);
    pthread_mutexattr_destroy(_kind: *mut c_int) -> c_int = 0;
    pthread_mutexattr_settype(kind: &mut c_int, new: c_int) -> c_int =
        code(require((PTHREAD_MUTEX_NORMAL..=PTHREAD_MUTEX_ERRORCHECK).contains(&new), Errno::EINVAL).map(|()| *kind = new));
    pthread_mutex_init(mutex: *mut Mutex, kind: Option<&c_int>) -> c_int =
        initialise(mutex, Mutex { kind: kind.copied().unwrap_or(PTHREAD_MUTEX_NORMAL), ..Mutex::default() });
    pthread_mutex_destroy(mutex: &Mutex) -> c_int = code(require(mutex.state.load(Relaxed) == 0, Errno::EBUSY));
    pthread_mutex_lock(mutex: &Mutex) -> c_int = code(mutex.lock(Patience::Endless));
    pthread_mutex_trylock(mutex: &Mutex) -> c_int = code(mutex.lock(BUSY));
    pthread_mutex_timedlock(mutex: &Mutex, deadline: &timespec) -> c_int =
        code(mutex.lock(Patience::Until(libc::CLOCK_REALTIME, deadline)));
    pthread_mutex_unlock(mutex: &Mutex) -> c_int = code(mutex.unlock());

    pthread_rwlock_init(lock: *mut RwLock, _attributes: *const c_int) -> c_int = initialise(lock, RwLock(AtomicU32::new(0)));
    pthread_rwlock_destroy(_lock: &RwLock) -> c_int = 0;
    pthread_rwlock_rdlock(lock: &RwLock) -> c_int = code(lock.lock(false, Patience::Endless));
    pthread_rwlock_tryrdlock(lock: &RwLock) -> c_int = code(lock.lock(false, BUSY));
    pthread_rwlock_wrlock(lock: &RwLock) -> c_int = code(lock.lock(true, Patience::Endless));
    pthread_rwlock_trywrlock(lock: &RwLock) -> c_int = code(lock.lock(true, BUSY));
    pthread_rwlock_unlock(lock: &RwLock) -> c_int = (lock.unlock(), 0).1;
}

#[unsafe(no_mangle)]
extern "C" fn pthread_once(state: &AtomicU32, routine: extern "C" fn()) -> c_int {
    const RUNNING: u32 = 1;
    const DONE: u32 = 2;
    if state.compare_exchange(0, RUNNING, Relaxed, Relaxed).is_ok() {
        routine();
        state.store(DONE, Release);
        futex::wake_all(state);
    }
    while state.load(Acquire) != DONE {
        futex::wait(state, RUNNING, None);
    }
    0
}

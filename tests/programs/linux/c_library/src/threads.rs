use std::mem::zeroed;
use std::ptr::{null, null_mut, without_provenance_mut};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::thread;

use libc::*;

static mut MUTEX: pthread_mutex_t = PTHREAD_MUTEX_INITIALIZER;
static mut CHANGED: pthread_cond_t = PTHREAD_COND_INITIALIZER;
static mut ONCE: pthread_once_t = PTHREAD_ONCE_INIT;
static mut KEY: pthread_key_t = 0;
static mut TURN: usize = 0;
static DESTROYED: AtomicUsize = AtomicUsize::new(0);

extern "C" fn make_key() {
    unsafe extern "C" fn destroy(value: *mut c_void) {
        DESTROYED.fetch_add(value.addr(), SeqCst);
    }
    println!("{}", unsafe {
        pthread_key_create(&raw mut KEY, Some(destroy))
    });
}

extern "C" fn take_turn(turn: *mut c_void) -> *mut c_void {
    unsafe {
        pthread_once(&raw mut ONCE, make_key);
        pthread_setspecific(KEY, turn);
        pthread_mutex_lock(&raw mut MUTEX);
        while TURN != turn.addr() {
            pthread_cond_wait(&raw mut CHANGED, &raw mut MUTEX);
        }
        TURN += 1;
        pthread_cond_broadcast(&raw mut CHANGED);
        pthread_mutex_unlock(&raw mut MUTEX);
        pthread_getspecific(KEY).map_addr(|turn| turn * 3)
    }
}

pub unsafe fn run() {
    let mut ids = [0; 16];
    for (turn, id) in ids.iter_mut().enumerate().rev() {
        assert_eq!(
            pthread_create(id, null(), take_turn, without_provenance_mut(turn)),
            0
        );
    }
    let results = ids.map(|id| {
        let mut result = null_mut();
        assert_eq!(pthread_join(id, &mut result), 0);
        result.addr()
    });
    println!("{results:?} {DESTROYED:?}");

    let past = timespec {
        tv_sec: 1,
        tv_nsec: 0,
    };
    for kind in [PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK] {
        let (mut attributes, mut mutex) = zeroed();
        pthread_mutexattr_init(&mut attributes);
        pthread_mutexattr_settype(&mut attributes, kind);
        pthread_mutex_init(&mut mutex, &attributes);
        show!(
            pthread_mutex_lock(&mut mutex)
                + pthread_cond_timedwait(&raw mut CHANGED, &mut mutex, &past)
        );
        let steps = [
            pthread_mutex_lock,
            pthread_mutex_trylock,
            pthread_mutex_unlock,
            pthread_mutex_unlock,
        ];
        println!("{:?}", steps.map(|step| step(&mut mutex)));
    }
    let mut lock = PTHREAD_RWLOCK_INITIALIZER;
    let (read, write, unlock) = (
        pthread_rwlock_tryrdlock,
        pthread_rwlock_trywrlock,
        pthread_rwlock_unlock,
    );
    println!(
        "{:?}",
        [read, read, write, unlock, unlock, write, read, unlock].map(|step| step(&mut lock))
    );
    let mut semaphore = zeroed();
    show!(sem_init(&mut semaphore, 0, 1) + sem_wait(&mut semaphore));
    show!(sem_trywait(&mut semaphore));
    show!(sem_timedwait(&mut semaphore, &past));
    futex();
}

/// A wake reaches a waiter even if the word has not changed.
unsafe fn futex() {
    static WORD: AtomicU32 = AtomicU32::new(5);
    let call = |operation: c_int, value: u32, timeout: *const timespec| {
        syscall(
            SYS_futex,
            WORD.as_ptr(),
            operation | FUTEX_PRIVATE_FLAG,
            value,
            timeout,
        )
    };
    show!(call(FUTEX_WAIT, 4, null()));
    show!(call(
        FUTEX_WAIT,
        5,
        &timespec {
            tv_sec: 0,
            tv_nsec: 2_000_000
        }
    ));
    show!(call(FUTEX_WAKE, 9, null()));
    let waiters = [(); 3].map(|()| thread::spawn(move || call(FUTEX_WAIT, 5, null())));
    let mut woken = 0;
    while woken < 3 {
        woken += call(FUTEX_WAKE, 1, null());
        thread::yield_now();
    }
    println!("{:?}", waiters.map(|waiter| waiter.join().unwrap()));
}

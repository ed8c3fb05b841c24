//! Condvar's queue with waiters that time out of its middle, and RwLock under contention.
use std::sync::{Condvar, Mutex, RwLock, RwLockWriteGuard};
use std::thread;
use std::time::Duration;

fn timeouts_leave_the_queue_whole() {
    // Waiters so far, and tickets to take.
    let (state, condvar) = (Mutex::new((0, 0)), Condvar::new());
    thread::scope(|scope| {
        let mut impatient = Vec::new();
        for index in 0..9 {
            let (state, condvar) = (&state, &condvar);
            let waiter = scope.spawn(move || {
                let mut guard = state.lock().unwrap();
                guard.0 += 1;
                if index % 2 == 0 {
                    let patience = Duration::from_millis(100);
                    let waited = condvar.wait_timeout_while(guard, patience, |_| true);
                    return waited.unwrap().1.timed_out();
                }
                condvar.wait_while(guard, |state| state.1 == 0).unwrap().1 -= 1;
                false
            });
            while state.lock().unwrap().0 <= index {
                thread::yield_now();
            }
            if index % 2 == 0 {
                impatient.push(waiter);
            }
        }
        let timed_out: Vec<_> = impatient
            .into_iter()
            .map(|waiter| waiter.join().unwrap())
            .collect();
        println!("{timed_out:?}");
        // Each of the four who remain needs its own notification.
        for _ in 0..4 {
            state.lock().unwrap().1 += 1;
            condvar.notify_one();
        }
    });
    println!("{:?}", state.lock().unwrap());
}

fn readers_never_see_half_a_write() {
    let pair = RwLock::new((0_u32, 0_u32));
    thread::scope(|scope| {
        for index in 0..16 {
            let pair = &pair;
            scope.spawn(move || {
                for round in 0..200 {
                    if (index + round) % 4 == 0 {
                        let mut guard = pair.write().unwrap();
                        guard.0 += 1;
                        thread::yield_now();
                        guard.1 += 1;
                        let written = *guard;
                        let guard = RwLockWriteGuard::downgrade(guard);
                        thread::yield_now();
                        assert_eq!(*guard, written);
                    } else {
                        let guard = pair.try_read().unwrap_or_else(|_| pair.read().unwrap());
                        assert_eq!(guard.0, guard.1);
                    }
                }
            });
        }
    });
    println!("{:?}", pair.read().unwrap());

    let reader = pair.read().unwrap();
    println!("{} {}", pair.try_read().is_ok(), pair.try_write().is_ok());
    thread::scope(|scope| {
        scope.spawn(|| pair.write().unwrap().0 = 0);
        // A waiting writer holds new readers back.
        while pair.try_read().is_ok() {
            thread::yield_now();
        }
        drop(reader);
    });
    println!("{:?}", pair.try_write().unwrap());
}

fn main() {
    timeouts_leave_the_queue_whole();
    readers_never_see_half_a_write();
}

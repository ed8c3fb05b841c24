//! Timers. One thread serves them all by the device's own clock, so they make no hostcall.

use std::collections::BTreeMap;
use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::sync::{Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use super::{ask_again, lock, system};

/// Dropping a waker may drop a task and its timers, so none is dropped or called under this lock.
static TIMERS: Mutex<Timers> = Mutex::new(Timers {
    wakers: BTreeMap::new(),
    last_number: 0,
    has_thread: false,
});
static HAS_EARLIER: Condvar = Condvar::new();

struct Timers {
    wakers: BTreeMap<(Instant, u64), Waker>,
    last_number: u64,
    has_thread: bool,
}

/// Waits until at least `duration` after this call.
pub fn sleep(duration: Duration) -> impl Future<Output = ()> + Send {
    let deadline = Instant::now().checked_add(duration);
    async move {
        match deadline {
            Some(deadline) => {
                Timer {
                    deadline,
                    number: None,
                }
                .await
            }
            None => pending().await,
        }
    }
}

/// The future's output, or None if `duration` after this call comes first. Then the future is dropped.
pub fn timeout<F: IntoFuture>(
    duration: Duration,
    future: F,
) -> impl Future<Output = Option<F::Output>> {
    let (timer, future) = (sleep(duration), future.into_future());
    async move {
        let (mut timer, mut future) = (pin!(timer), pin!(future));
        poll_fn(|context| match future.as_mut().poll(context) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => timer.as_mut().poll(context).map(|()| None),
        })
        .await
    }
}

struct Timer {
    deadline: Instant,
    /// Tells it from others with the same deadline, once it is in the table.
    number: Option<u64>,
}

impl Future for Timer {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if Instant::now() >= self.deadline {
            return Poll::Ready(());
        }
        if system::is_lane() {
            return ask_again(context);
        }
        let mut timers = lock(&TIMERS);
        timers.has_thread = timers.has_thread
            || thread::Builder::new()
                .name("gpustd-timer".into())
                .spawn(serve)
                .is_ok();
        if !timers.has_thread {
            drop(timers);
            return ask_again(context);
        }
        timers.last_number += 1;
        let key = (
            self.deadline,
            *self.number.get_or_insert(timers.last_number),
        );
        let _replaced = timers.wakers.insert(key, context.waker().clone());
        let is_first = timers.wakers.keys().next() == Some(&key);
        drop(timers);
        if is_first {
            HAS_EARLIER.notify_one();
        }
        Poll::Pending
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if let Some(number) = self.number {
            let _waker = lock(&TIMERS).wakers.remove(&(self.deadline, number));
        }
    }
}

fn serve() {
    loop {
        let mut timers = lock(&TIMERS);
        let Some(first) = timers.wakers.first_entry() else {
            drop(
                HAS_EARLIER
                    .wait(timers)
                    .unwrap_or_else(PoisonError::into_inner),
            );
            continue;
        };
        let left = first.key().0.saturating_duration_since(Instant::now());
        if left.is_zero() {
            let waker = first.remove();
            drop(timers);
            waker.wake();
        } else {
            drop(
                HAS_EARLIER
                    .wait_timeout(timers, left)
                    .unwrap_or_else(PoisonError::into_inner),
            );
        }
    }
}

//! Tasks, spread over threads.

use std::boxed::Box;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::{Arc, LazyLock, Mutex};
use std::task::{Context, Poll, Waker};
use std::{fmt, mem, thread};

use async_task::Runnable;

use super::pool::Pool;
use super::{lock, system};

static TASKS: LazyLock<Pool> = LazyLock::new(|| {
    Pool::new(
        "gpustd-task",
        thread::available_parallelism().map_or(1, usize::from),
    )
});

/// On a device each thread has a port of its own, so this many hostcalls can be under way.
static BLOCKING: Pool = Pool::new("gpustd-blocking", 256);

/// Starts a task on one of up to [`thread::available_parallelism`] threads.
///
/// Like a thread, it goes on if its handle is dropped, and stops when `main` returns.
///
/// # Panics
///
/// If the executor has no thread yet and cannot start one.
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let outcome = Outcome::new();
    let handle = JoinHandle(Arc::clone(&outcome));
    let mut future = Some(Box::pin(future));
    let step = move |context: &mut Context<'_>| {
        // The future is dropped in here too, as that may also panic.
        let polled = catch_unwind(AssertUnwindSafe(|| {
            let mut running = future.take().expect("a task is not polled after its end");
            let poll = running.as_mut().poll(context);
            future = poll.is_pending().then_some(running);
            poll
        }));
        match polled {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(output)) => Outcome::set(&outcome, Ok(output)),
            Err(panic) => Outcome::set(&outcome, Err(panic)),
        }
        Poll::Ready(())
    };
    // `Outcome` carries the result, since async-task aborts if an unwanted one panics as it is dropped.
    let (runnable, task) = async_task::spawn(poll_fn(step), queue);
    task.detach();
    queue(runnable);
    handle
}

/// Calls a function that blocks, such as [`std::fs::read`], on a thread that runs no tasks.
///
/// Up to 256 run at once. On a lane, or if no thread can start, it runs before this returns.
pub fn spawn_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let outcome = Outcome::new();
    let handle = JoinHandle(Arc::clone(&outcome));
    let job = move || Outcome::set(&outcome, catch_unwind(AssertUnwindSafe(work)));
    if system::is_lane() {
        job();
    } else if let Err((job, _)) = BLOCKING.submit(Box::new(job)) {
        job();
    }
    handle
}

/// Lets the tasks that are waiting for a thread run first.
pub async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

fn queue(runnable: Runnable) {
    if let Err((_, error)) = TASKS.submit(Box::new(move || _ = runnable.run())) {
        panic!(
            "cannot start a thread for tasks: {error}; end some threads, or raise GPUSTD_MAX_THREADS"
        );
    }
}

enum Outcome<T> {
    Awaited(Option<Waker>),
    Ended(thread::Result<T>),
    Taken,
}

impl<T> Outcome<T> {
    fn new() -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self::Awaited(None)))
    }

    fn set(this: &Mutex<Self>, result: thread::Result<T>) {
        let before = mem::replace(&mut *lock(this), Self::Ended(result));
        if let Self::Awaited(Some(waker)) = before {
            waker.wake();
        }
    }
}

/// The result of work that has been started. If the work panicked, awaiting this resumes the panic.
pub struct JoinHandle<T>(Arc<Mutex<Outcome<T>>>);

impl<T> Future for JoinHandle<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let mut outcome = lock(&self.0);
        let next = match *outcome {
            Outcome::Awaited(_) => Outcome::Awaited(Some(context.waker().clone())),
            _ => Outcome::Taken,
        };
        let before = mem::replace(&mut *outcome, next);
        drop(outcome);
        match before {
            Outcome::Awaited(_) => Poll::Pending,
            Outcome::Ended(result) => {
                Poll::Ready(result.unwrap_or_else(|panic| resume_unwind(panic)))
            }
            Outcome::Taken => panic!("a JoinHandle was polled after it gave its result"),
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}

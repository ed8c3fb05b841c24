//! The work in flight on one stream: what it keeps alive, and finding out that it has ended.
//!
//! Whoever waits does the polling, so a launch that is waited for involves no other thread. A watcher
//! thread stands in for futures and for launches that were dropped. An operation gets a marker only
//! when another is queued behind it; the last one has ended when the queue is idle.

mod watcher;

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::{mem, thread};

use gpustd_launcher::queue::{Marker, Queue, Refusal};

use super::backoff::Backoff;
use super::{Device, Result, lock};

/// How an operation ended, for its [`Launch`](super::Launch).
#[derive(Default)]
pub(super) struct Outcome {
    pub result: OnceLock<Result<()>>,
    pub waker: Mutex<Option<Waker>>,
    /// Whether anyone has been given the result.
    pub seen: AtomicBool,
}

/// What is left to do when an operation is over.
pub(super) trait Finish: Send {
    /// # Safety
    ///
    /// The operation has ended.
    unsafe fn finish(self: Box<Self>) -> Result<()>;

    /// # Safety
    ///
    /// The operation did not start, and will not.
    unsafe fn cancel(self: Box<Self>);

    /// The device was lost, and the operation may still be running.
    fn abandon(&self);
}

/// What an operation needs until it ends.
pub(super) struct Work {
    pub _memory: Vec<Arc<dyn Any + Send + Sync>>,
    pub finish: Option<Box<dyn Finish>>,
}

impl Work {
    /// # Safety
    ///
    /// The operation has ended.
    unsafe fn end(self) -> Result<()> {
        // SAFETY: the caller's promise.
        self.finish
            .map_or(Ok(()), |finish| unsafe { finish.finish() })
    }
}

struct Pending {
    work: Work,
    outcome: Arc<Outcome>,
    marker: Option<Marker>,
}

/// An operation's place on its stream.
#[derive(Clone)]
pub(super) struct Ticket {
    pub timeline: Arc<Timeline>,
    pub number: u64,
}

#[derive(Default)]
struct Line {
    pending: VecDeque<Pending>,
    queued: u64,
    is_watched: bool,
}

pub(super) struct Timeline {
    pub device: Device,
    pub queue: Queue,
    line: Mutex<Line>,
    /// Held while operations are finished, which keeps them in order. Queueing never waits for it.
    finishing: Mutex<()>,
    finished: AtomicU64,
    /// The number from which on operations were given up, not seen to end, as the device was lost.
    abandoned: AtomicU64,
    /// The failed operations that nobody may have asked about.
    failures: Mutex<Vec<Arc<Outcome>>>,
    /// The number of the last operation that a future waits for.
    awaited: AtomicU64,
    watcher: Mutex<Option<thread::Thread>>,
}

impl Timeline {
    pub fn new(device: Device, queue: Queue) -> Arc<Self> {
        Arc::new(Self {
            device,
            queue,
            line: Mutex::default(),
            finishing: Mutex::default(),
            finished: AtomicU64::new(0),
            abandoned: AtomicU64::new(u64::MAX),
            failures: Mutex::default(),
            awaited: AtomicU64::new(0),
            watcher: Mutex::default(),
        })
    }

    /// Queues what `start` puts on the queue. The work comes back if it did not start.
    pub fn push(
        self: &Arc<Self>,
        work: Work,
        start: impl FnOnce(&Queue) -> Result<(), Refusal>,
    ) -> Result<(Ticket, Arc<Outcome>), (Work, Refusal)> {
        let mut line = lock(&self.line);
        let mut mark = || -> Result<(), Refusal> {
            if let Some(last) = line.pending.back_mut().filter(|last| last.marker.is_none()) {
                last.marker = Some(self.queue.mark(false)?);
            }
            Ok(())
        };
        if let Err(refusal) = mark().and_then(|()| start(&self.queue)) {
            return Err((work, refusal));
        }
        let outcome: Arc<Outcome> = Arc::default();
        line.pending.push_back(Pending {
            work,
            outcome: Arc::clone(&outcome),
            marker: None,
        });
        line.queued += 1;
        Ok((
            Ticket {
                timeline: Arc::clone(self),
                number: line.queued,
            },
            outcome,
        ))
    }

    /// Finishes the operations that have ended.
    fn advance(&self) {
        let Ok(_finishing) = self.finishing.try_lock() else {
            return;
        };
        loop {
            let mut line = lock(&self.line);
            let Some(first) = line.pending.front() else {
                return;
            };
            let ended = match self.queue.has_reached(first.marker.as_ref()) {
                _ if self.abandoned.load(Relaxed) != u64::MAX => self.device.check(),
                Ok(true) => Ok(()),
                Ok(false) if self.device.check().is_ok() => return,
                Ok(false) => self.device.check(),
                Err(failure) => Err(self.device.lose(failure)),
            };
            let Pending { work, outcome, .. } = line.pending.pop_front().expect("there is a first");
            drop(line);
            let result = match ended {
                // SAFETY: the operation has ended.
                Ok(()) => unsafe { work.end() },
                Err(error) => {
                    // Other lanes may still be running.
                    work.finish.iter().for_each(|finish| finish.abandon());
                    self.abandoned
                        .fetch_min(self.finished.load(Relaxed) + 1, Relaxed);
                    mem::forget(work);
                    Err(error)
                }
            };
            if result.is_err() {
                let mut failures = lock(&self.failures);
                failures.retain(|failure| !failure.seen.load(Acquire));
                // Only the first is ever reported for the stream, and each launch keeps its own.
                if failures.len() < 64 {
                    failures.push(Arc::clone(&outcome));
                }
            }
            outcome.result.get_or_init(|| result);
            self.finished.fetch_add(1, Release);
            if let Some(waker) = lock(&outcome.waker).take() {
                waker.wake();
            }
            self.device.0.quiet.sweep();
        }
    }

    /// The ticket of the last operation so far.
    pub fn last(self: &Arc<Self>) -> Ticket {
        Ticket {
            timeline: Arc::clone(self),
            number: lock(&self.line).queued,
        }
    }

    /// The first failure that nobody has been told of. The others are forgotten.
    pub fn take_failure(&self) -> Result<()> {
        let failures = mem::take(&mut *lock(&self.failures));
        let unseen = failures.iter().find(|failure| !failure.seen.load(Acquire));
        unseen
            .and_then(|failure| failure.result.get().cloned())
            .unwrap_or(Ok(()))
    }
}

impl Ticket {
    pub fn has_ended(&self) -> bool {
        self.timeline.finished.load(Acquire) >= self.number
    }

    /// Whether it counts as ended only because the device is lost.
    pub fn was_abandoned(&self) -> bool {
        self.timeline.abandoned.load(Relaxed) <= self.number
    }

    /// Waits until the operation has ended, or the device is lost.
    pub fn wait(&self) {
        let mut backoff = Backoff::new();
        while !self.has_ended() {
            self.timeline.advance();
            if !self.has_ended() {
                backoff.pause();
            }
        }
    }
}

//! The work in flight on one stream: what it keeps alive, and finding out that it has ended.
//!
//! Whoever waits does the polling, so a launch that is waited for involves no other thread. A watcher
//! thread stands in for futures and for launches that were dropped. An operation gets a marker only
//! when another is queued behind it; the last one has ended when the queue is idle.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{hint, mem, thread};

use gpustd_launcher::queue::{Marker, Queue, Refusal};

use super::kernel::Kernel;
use super::status::Status;
use super::{Device, Error, Result, lock};

/// Spins through a short wait, and naps through a long one so as to end it at most about 1 % late.
pub(super) struct Backoff(Instant);

impl Backoff {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub fn pause(&mut self) {
        match self.0.elapsed() {
            waited if waited < Duration::from_micros(50) => hint::spin_loop(),
            waited if waited < Duration::from_millis(20) => thread::yield_now(),
            waited => thread::sleep((waited / 128).min(Duration::from_millis(2))),
        }
    }
}

/// How an operation ended, for its [`Launch`](super::Launch).
#[derive(Default)]
pub(super) struct Outcome {
    pub result: OnceLock<Result<()>>,
    pub waker: Mutex<Option<Waker>>,
    /// Whether anyone has been given the result.
    pub seen: AtomicBool,
}

/// What an operation needs until it ends.
#[derive(Default)]
pub(super) struct Work {
    pub _memory: Vec<Arc<dyn Any + Send + Sync>>,
    pub kernel: Option<(Arc<Kernel>, Option<Status>)>,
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
    number: u64,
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
                Ok(true) => Ok(()),
                Ok(false) if self.device.check().is_ok() => return,
                Ok(false) => self.device.check(),
                Err(failure) => Err(self.device.lose(failure)),
            };
            let Pending { work, outcome, .. } = line.pending.pop_front().expect("there is a first");
            drop(line);
            let result = match ended {
                Ok(()) => self.finish(work),
                Err(error) => {
                    // Other lanes may still be running.
                    if let Some((kernel, _)) = &work.kernel {
                        kernel.write_last_output();
                    }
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

    fn finish(&self, work: Work) -> Result<()> {
        match work.kernel {
            // SAFETY: the launch has ended.
            Some((kernel, status)) => unsafe { kernel.finish(status) },
            None => Ok(()),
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

    /// Has a thread finish all that is queued. The thread leaves after an idle second.
    fn watch(self: &Arc<Self>) -> Result<()> {
        let mut line = lock(&self.line);
        if !line.is_watched {
            let timeline = Arc::clone(self);
            let spawned = thread::Builder::new()
                .name("gpustd-watcher".to_owned())
                .spawn(move || timeline.run_watcher());
            let spawned = spawned.map_err(|error| {
                Error::Device(format!(
                    "cannot start a thread to watch the stream: {error}"
                ))
            })?;
            *lock(&self.watcher) = Some(spawned.thread().clone());
            line.is_watched = true;
        }
        Ok(())
    }

    fn run_watcher(&self) {
        const TICK: Duration = Duration::from_millis(2);
        let (mut backoff, mut last_busy) = (Backoff::new(), Instant::now());
        loop {
            self.advance();
            if self.awaited.load(SeqCst) > self.finished.load(Acquire) {
                backoff.pause();
                last_busy = Instant::now();
                continue;
            }
            let mut line = lock(&self.line);
            if !line.pending.is_empty() {
                last_busy = Instant::now();
            } else if last_busy.elapsed() > Duration::from_secs(1) {
                line.is_watched = false;
                return;
            }
            drop(line);
            thread::park_timeout(TICK.max(last_busy.elapsed() / 4));
            backoff = Backoff::new();
        }
    }
}

impl Ticket {
    pub fn has_ended(&self) -> bool {
        self.timeline.finished.load(Acquire) >= self.number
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

    /// Has the operation finished in the background: at once if `is_awaited`, and else soon.
    pub fn watch(&self, is_awaited: bool) -> Result<()> {
        if is_awaited {
            self.timeline.awaited.fetch_max(self.number, SeqCst);
        }
        self.timeline.watch()?;
        if is_awaited {
            lock(&self.timeline.watcher)
                .iter()
                .for_each(thread::Thread::unpark);
        }
        Ok(())
    }
}

/// The operations that use some memory: the last to write it, and since then each stream's last to read it.
#[derive(Default)]
pub(super) struct Uses(Mutex<Vec<(Ticket, bool)>>);

impl Uses {
    fn conflicts(&self, writes: bool, except: Option<&Arc<Timeline>>) -> Vec<Ticket> {
        let mut uses = lock(&self.0);
        uses.retain(|(ticket, _)| !ticket.has_ended());
        let is_elsewhere = |ticket: &Ticket| {
            except.is_none_or(|timeline| !Arc::ptr_eq(timeline, &ticket.timeline))
        };
        uses.iter()
            .filter(|(ticket, wrote)| (writes || *wrote) && is_elsewhere(ticket))
            .map(|(ticket, _)| ticket.clone())
            .collect()
    }

    pub fn have_ended(&self) -> bool {
        self.conflicts(true, None).is_empty()
    }

    /// Waits until the host may read or write the memory.
    pub fn wait(&self, writes: bool) {
        self.conflicts(writes, None).iter().for_each(Ticket::wait);
    }

    /// Makes the stream wait until it may read or write the memory.
    pub fn order(&self, timeline: &Arc<Timeline>, writes: bool) -> Result<()> {
        for ticket in self.conflicts(writes, Some(timeline)) {
            let marker = ticket.timeline.queue.mark(false);
            marker
                .and_then(|marker| timeline.queue.wait_for(&marker))
                .map_err(|refusal| timeline.device.refused(refusal))?;
        }
        Ok(())
    }

    /// Records an operation that was [ordered](Self::order).
    pub fn add(&self, ticket: &Ticket, writes: bool) {
        let mut uses = lock(&self.0);
        // Another thread may have queued a later read on this stream meanwhile.
        let is_covered = |old: &Ticket| {
            Arc::ptr_eq(&old.timeline, &ticket.timeline) && old.number <= ticket.number
        };
        uses.retain(|(old, wrote)| !(is_covered(old) && (writes || !wrote)));
        uses.push((ticket.clone(), writes));
    }
}

//! The thread that finishes a stream's work for futures, and for launches that were dropped.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use super::{Ticket, Timeline};
use crate::host::backoff::Backoff;
use crate::host::{Error, Result, lock};

impl Timeline {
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

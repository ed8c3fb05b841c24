//! A launch or a copy that is under way.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::task::{Context, Poll};

use super::timeline::{Outcome, Ticket};
use super::{Error, Result, lock, recording};

/// Work that has been queued. [`wait`](Self::wait) for it, or `.await` it under any executor, whose
/// threads it never blocks.
///
/// The work goes on if this is dropped, and [`Stream::synchronize`](super::Stream::synchronize) then
/// reports a failure while it ran. Only this reports work that could not start.
#[must_use = "a launch reports its errors through `wait` or `.await`"]
pub struct Launch(State);

enum State {
    Queued(Ticket, Arc<Outcome>),
    /// It is part of a graph.
    Recorded,
    Failed(Error),
}

impl Launch {
    /// Blocks until the work has ended, and what it printed has been written.
    pub fn wait(self) -> Result<()> {
        if let State::Queued(ticket, _) = &self.0 {
            ticket.wait();
        }
        self.result().expect("it has ended")
    }

    /// Lets the work go on unattended. The error is that of work that could not start.
    pub fn detach(self) -> Result<()> {
        self.check_has_started()
    }

    pub(super) fn check_has_started(&self) -> Result<()> {
        match &self.0 {
            State::Failed(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub(super) fn queued(result: Result<(Ticket, Arc<Outcome>)>) -> Self {
        result.map_or_else(Self::failed, |(ticket, outcome)| {
            Self(State::Queued(ticket, outcome))
        })
    }

    pub(super) fn recorded(result: Result<()>) -> Self {
        result.map_or_else(Self::failed, |()| Self(State::Recorded))
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self(State::Failed(error))
    }

    fn result(&self) -> Option<Result<()>> {
        match &self.0 {
            State::Queued(_, outcome) => outcome
                .result
                .get()
                .cloned()
                .inspect(|_| outcome.seen.store(true, Release)),
            State::Recorded => Some(Err(recording::cannot("wait for a launch"))),
            State::Failed(error) => Some(Err(error.clone())),
        }
    }
}

impl Future for Launch {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if let State::Queued(ticket, outcome) = &self.0
            && outcome.result.get().is_none()
        {
            *lock(&outcome.waker) = Some(context.waker().clone());
            ticket.watch(true)?;
        }
        self.result().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        if let State::Queued(ticket, outcome) = &self.0
            && outcome.result.get().is_none()
        {
            // Without a watcher, the next wait on the stream releases what the work holds.
            let _ = ticket.watch(false);
        }
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Launch").finish_non_exhaustive()
    }
}

//! Threads that start when there is work, and end when there has been none for a while.

use std::boxed::Box;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{io, thread};

use super::lock;

/// A waiting thread holds registers that lanes could use.
const IDLE: Duration = Duration::from_millis(200);

type Job = Box<dyn FnOnce() + Send>;

pub struct Pool {
    name: &'static str,
    most_threads: usize,
    state: Mutex<State>,
    has_work: Condvar,
}

struct State {
    jobs: VecDeque<Job>,
    threads: usize,
    idle: usize,
}

impl Pool {
    pub const fn new(name: &'static str, most_threads: usize) -> Self {
        Self {
            name,
            most_threads,
            state: Mutex::new(State {
                jobs: VecDeque::new(),
                threads: 0,
                idle: 0,
            }),
            has_work: Condvar::new(),
        }
    }

    /// Gives the job back if the pool's first thread cannot start. The last thread never ends, so
    /// once this has succeeded it always does.
    pub fn submit(&'static self, job: Job) -> Result<(), (Job, io::Error)> {
        let mut state = lock(&self.state);
        if state.jobs.len() >= state.idle && state.threads < self.most_threads {
            let builder = thread::Builder::new().name(self.name.into());
            match builder.spawn(|| self.work()) {
                Ok(_) => state.threads += 1,
                Err(error) if state.threads == 0 => return Err((job, error)),
                Err(_) => {}
            }
        }
        state.jobs.push_back(job);
        drop(state);
        self.has_work.notify_one();
        Ok(())
    }

    fn work(&self) {
        while let Some(job) = self.next_job() {
            // A job passes its own panic on. This one is from a waker or from an unwanted result.
            _ = catch_unwind(AssertUnwindSafe(job));
        }
    }

    fn next_job(&self) -> Option<Job> {
        let mut state = lock(&self.state);
        let is_empty = |state: &mut State| state.jobs.is_empty();
        state.idle += 1;
        (state, _) = (self.has_work.wait_timeout_while(state, IDLE, is_empty))
            .unwrap_or_else(PoisonError::into_inner);
        if state.threads == 1 {
            state =
                (self.has_work.wait_while(state, is_empty)).unwrap_or_else(PoisonError::into_inner);
        }
        state.idle -= 1;
        let job = state.jobs.pop_front();
        state.threads -= usize::from(job.is_none());
        job
    }
}

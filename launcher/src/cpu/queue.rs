//! The cpu device's stream: a thread that runs jobs in order.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use crossbeam_channel::Sender;

use super::{Grid, Resources, faults};
use crate::{Error, Failure};

type Job = Box<dyn FnOnce(&State) + Send>;

#[derive(Default)]
struct State {
    unfinished: AtomicU64,
    /// The program whose grid is running. A lane that traps never returns, so this is watched instead.
    running: Mutex<Option<Arc<Resources>>>,
}

impl State {
    fn set_running(&self, program: Option<Arc<Resources>>) {
        *self.running.lock().unwrap_or_else(PoisonError::into_inner) = program;
    }
}

pub(crate) struct Queue {
    jobs: Sender<Job>,
    state: Arc<State>,
}

impl Queue {
    pub fn new() -> Result<Self, Error> {
        faults::catch();
        let (jobs, queued) = crossbeam_channel::unbounded::<Job>();
        let state: Arc<State> = Arc::default();
        let shared = Arc::clone(&state);
        let serve = move || {
            for job in queued {
                job(&shared);
                shared.unfinished.fetch_sub(1, Release);
            }
        };
        thread::Builder::new()
            .name("gpustd-stream".to_owned())
            .spawn(serve)
            .map_err(Error::host("start a stream's thread"))?;
        Ok(Self { jobs, state })
    }

    fn send(&self, job: Job) {
        self.state.unfinished.fetch_add(1, Relaxed);
        // Only a job that panicked ends the thread, and that has been reported.
        let _ = self.jobs.send(job);
    }

    pub fn push(&self, job: impl FnOnce() + Send + 'static) {
        self.send(Box::new(|_| job()));
    }

    /// # Safety
    ///
    /// The grid's entry is one of `program`'s, and may be called with its arguments on every lane.
    pub unsafe fn launch(&self, grid: Grid, program: Arc<Resources>) {
        self.send(Box::new(move |state| {
            state.set_running(Some(Arc::clone(&program)));
            // SAFETY: the caller's promise.
            unsafe { grid.run(&program.trapped) };
            state.set_running(None);
        }));
    }

    pub fn is_idle(&self) -> Result<bool, Failure> {
        match &*self
            .state
            .running
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
        {
            Some(program) if program.trapped.load(SeqCst) => Err(faults::failure()),
            _ => Ok(self.state.unfinished.load(Acquire) == 0),
        }
    }
}

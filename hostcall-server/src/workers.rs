//! Threads for calls that can block. There is always one free, so a blocked call stalls no other.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

const IDLE: Duration = Duration::from_secs(2);
/// Calls come in runs, and waking a thread takes several times as long as a call.
const SPIN: Duration = Duration::from_micros(100);

type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Workers {
    sender: Sender<Job>,
    receiver: Receiver<Job>,
    /// Waiting workers that no queued job has a claim on.
    idle: Arc<AtomicUsize>,
}

impl Default for Workers {
    fn default() -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self {
            sender,
            receiver,
            idle: Arc::default(),
        }
    }
}

fn claim(idle: &AtomicUsize) -> bool {
    idle.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1))
        .is_ok()
}

impl Workers {
    /// Returns false, without running the job, if the host can start no more threads.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) -> bool {
        if !claim(&self.idle) {
            let (receiver, idle) = (self.receiver.clone(), Arc::clone(&self.idle));
            if thread::Builder::new()
                .name("gpustd-worker".to_owned())
                .spawn(move || work(&receiver, &idle))
                .is_err()
            {
                return false;
            }
        }
        self.sender.send(Box::new(job)).is_ok()
    }
}

fn work(receiver: &Receiver<Job>, idle: &AtomicUsize) {
    loop {
        match receiver.recv_timeout(IDLE) {
            Ok(job) => {
                job();
                let (alone, start) = (idle.fetch_add(1, SeqCst) == 0, Instant::now());
                while alone && receiver.is_empty() && start.elapsed() < SPIN {
                    thread::yield_now();
                }
            }
            Err(RecvTimeoutError::Timeout) if !claim(idle) => {}
            Err(_) => return,
        }
    }
}

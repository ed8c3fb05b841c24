//! The streams that launches take turns with, when the program waits for them.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::stream::Stream;

pub(super) struct SpareStreams {
    free: (Sender<Arc<Stream>>, Receiver<Arc<Stream>>),
    last_taken: Mutex<Instant>,
}

/// Gives the stream back when it is dropped.
pub(super) struct Loan {
    stream: Arc<Stream>,
    home: Sender<Arc<Stream>>,
}

impl SpareStreams {
    pub fn new(streams: Vec<Stream>) -> Self {
        let free = crossbeam_channel::unbounded();
        for stream in streams {
            free.0.send(Arc::new(stream)).expect("the receiver is here");
        }
        Self {
            free,
            last_taken: Mutex::new(Instant::now()),
        }
    }

    /// None if all have been in use for as long as `patience`. Their grids may be waiting for the caller.
    pub fn take(&self, patience: Option<Duration>) -> Option<Loan> {
        let last_taken = || {
            self.last_taken
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let stream: Arc<Stream> = loop {
            let Some(patience) = patience else {
                break self.free.1.recv().ok()?;
            };
            let since: Instant = *last_taken();
            match self.free.1.recv_deadline(since + patience) {
                Ok(stream) => break stream,
                Err(_) if *last_taken() == since => return None,
                Err(_) => {}
            }
        };
        *last_taken() = Instant::now();
        Some(Loan {
            stream,
            home: self.free.0.clone(),
        })
    }
}

impl Loan {
    /// Gives the stream back once its grid has ended, which the caller does not wait for.
    pub fn return_when_idle(self) {
        // If no thread starts, it goes back at once, and its next user waits for that grid.
        let _ = thread::Builder::new()
            .name("gpustd-late-grid".to_owned())
            .spawn(move || self.wait(None));
    }
}

impl Deref for Loan {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // It fails only if the program has been unloaded.
        let _ = self.home.send(Arc::clone(&self.stream));
    }
}

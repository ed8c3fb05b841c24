//! Moves the poller to a new thread when its own is blocked on a reader.
//!
//! The poller writes output itself, since handing each text to another thread would cost more than
//! the write. This thread only looks on.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::poller::Poller;
use crate::relay::{Relay, Turn};

/// A write that is under way at two looks this far apart is taken to be blocked.
const PATIENCE: Duration = Duration::from_millis(20);

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().name(name.to_owned()).spawn(work)
}

/// Runs the poller. The thread that is returned ends after all that the poller has run on.
pub(crate) fn start(poller: Box<Poller>) -> io::Result<JoinHandle<()>> {
    let (report, started) = crossbeam_channel::bounded::<io::Result<()>>(1);
    let standby = spawn("gpustd-standby", move || {
        let relay: Arc<Relay<Box<Poller>>> = Arc::new(Relay::new());
        let (requests, lent) = (Arc::clone(&poller.requests), Arc::clone(&relay));
        let first = spawn("gpustd-server", move || _ = poller.run(&lent));
        let mut threads: Vec<JoinHandle<()>> = Vec::new();
        let _ = report.send(first.map(|thread| threads.push(thread)));
        let mut seen: Option<Turn> = None;
        while !requests.stop.load(Acquire) && !requests.ended.load(Acquire) {
            thread::park_timeout(PATIENCE);
            let blocked = relay.peek(|poller| poller.is_blocked());
            let turn: Option<Turn> = blocked.map(|(turn, _)| turn);
            if let Some((turn, true)) = blocked.filter(|_| turn == seen) {
                threads.retain(|thread| !thread.is_finished());
                // If no thread can start, the next look tries again.
                threads.extend(relieve(Arc::clone(&relay), turn));
            }
            seen = turn;
        }
        // A panic there has been reported by its hook already.
        threads.into_iter().for_each(|thread| _ = thread.join());
    })?;
    started.recv().map_err(io::Error::other)?.map(|()| standby)
}

fn relieve(relay: Arc<Relay<Box<Poller>>>, turn: Turn) -> io::Result<JoinHandle<()>> {
    spawn("gpustd-server", move || {
        if let Some(poller) = relay.take(turn, |poller| poller.leave_writer(turn)) {
            poller.run(&relay);
        }
    })
}

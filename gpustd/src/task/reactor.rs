//! Waiting for sockets. One thread waits for all of them in a single hostcall.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::vec::Vec;
use std::{mem, thread};

use super::system::{self, PollFd};
use super::{ask_again, lock};

/// What to wait for, by the numbers that `poll` gives them.
#[derive(Clone, Copy)]
pub enum Interest {
    Read = 1,
    Write = 4,
}

/// Dropping a waker may drop a task and its waits, so none is dropped or called under this lock.
static REACTOR: Mutex<Reactor> = Mutex::new(Reactor {
    waiters: BTreeMap::new(),
    last_number: 0,
    bell: None,
    must_ring: false,
});

struct Reactor {
    waiters: BTreeMap<u64, (PollFd, Waker)>,
    last_number: u64,
    /// A byte in this pipe ends the thread's wait. None until there is a thread.
    bell: Option<PipeWriter>,
    /// The thread is waiting for the current `waiters`, and the pipe is empty.
    must_ring: bool,
}

impl Reactor {
    fn start(&mut self) -> io::Result<()> {
        if self.bell.is_none() {
            let (reader, writer) = io::pipe()?;
            thread::Builder::new()
                .name("gpustd-sockets".into())
                .spawn(|| serve(reader))?;
            self.bell = Some(writer);
        }
        Ok(())
    }

    fn announce_change(&mut self) {
        if mem::take(&mut self.must_ring)
            && let Some(bell) = &mut self.bell
        {
            bell.write_all(&[0])
                .expect("the reactor's pipe is open and empty");
        }
    }
}

/// Repeats a non-blocking call on `socket` until it gives something other than `WouldBlock`.
pub async fn when_ready<T>(
    socket: &impl AsRawFd,
    interest: Interest,
    mut attempt: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let (fd, mut wait) = (socket.as_raw_fd(), Wait(None));
    poll_fn(|context| match attempt() {
        Err(error) if error.kind() == ErrorKind::WouldBlock => wait.register(fd, interest, context),
        result => Poll::Ready(result),
    })
    .await
}

/// A future's number among the waiters, once it has one.
struct Wait(Option<u64>);

impl Wait {
    fn register<T>(&mut self, fd: RawFd, interest: Interest, context: &Context<'_>) -> Poll<T> {
        if system::is_lane() {
            return ask_again(context);
        }
        let mut reactor = lock(&REACTOR);
        if reactor.start().is_err() {
            drop(reactor);
            return ask_again(context);
        }
        reactor.last_number += 1;
        let number = *self.0.get_or_insert(reactor.last_number);
        let replaced = reactor
            .waiters
            .insert(number, (entry(fd, interest), context.waker().clone()));
        if replaced.is_none() {
            reactor.announce_change();
        }
        drop(reactor);
        Poll::Pending
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        let Some(number) = self.0 else { return };
        let mut reactor = lock(&REACTOR);
        let removed = reactor.waiters.remove(&number);
        // The host keeps a socket open for as long as it waits for it.
        if removed.is_some() {
            reactor.announce_change();
        }
        drop(reactor);
    }
}

fn entry(fd: RawFd, interest: Interest) -> PollFd {
    PollFd {
        fd,
        events: interest as u16,
        revents: 0,
    }
}

fn serve(mut bell: PipeReader) {
    loop {
        let mut reactor = lock(&REACTOR);
        let waiters = reactor.waiters.iter();
        let (numbers, mut fds): (Vec<u64>, Vec<PollFd>) =
            waiters.map(|(&number, (fd, _))| (number, *fd)).unzip();
        reactor.must_ring = true;
        drop(reactor);

        fds.push(entry(bell.as_raw_fd(), Interest::Read));
        // After a failure every waiter tries its call again, and so finds any error of its own.
        let has_failed = !system::poll(&mut fds);
        if has_failed {
            thread::sleep(Duration::from_millis(1));
        }

        let mut reactor = lock(&REACTOR);
        let has_rung = !mem::take(&mut reactor.must_ring);
        let ready = numbers
            .iter()
            .zip(&fds)
            .filter(|(_, fd)| has_failed || fd.revents != 0);
        let ready: Vec<_> = ready
            .filter_map(|(number, _)| reactor.waiters.remove(number))
            .collect();
        drop(reactor);
        if has_rung {
            bell.read_exact(&mut [0])
                .expect("the reactor's pipe holds a byte");
        }
        ready.into_iter().for_each(|(_, waker)| waker.wake());
    }
}

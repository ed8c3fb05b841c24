//! Writes to standard output and standard error, and keeps their errors until the device asks.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gpustd_hostcall_protocol::{Errno, Op, Stream};
use rustix::event::{PollFd, PollFlags, Timespec};

use crate::calls::Calls;

/// What a pipe holds. Writing no more at once costs nothing, and shows that a slow reader is there.
const PIPE_BYTES: usize = 64 << 10;

/// How a stream's last write went.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Unknown,
    Written,
    /// The device has not been told.
    Failed(Errno),
}

pub(crate) struct Streams {
    calls: Arc<Calls>,
    outcomes: Mutex<[Outcome; 2]>,
    /// The writes that have ended.
    progress: AtomicU64,
}

impl Streams {
    pub fn new(calls: Arc<Calls>) -> Self {
        Self {
            calls,
            outcomes: Mutex::new([Outcome::Unknown; 2]),
            progress: AtomicU64::new(0),
        }
    }

    fn outcomes(&self) -> MutexGuard<'_, [Outcome; 2]> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Blocks until the reader has room for all of `text`.
    pub fn write(&self, stream: Stream, mut text: &[u8]) {
        // The device will take the error for that of its latest text, and may send that text again.
        // std takes a closed stream for a success.
        if matches!(self.outcomes()[stream as usize], Outcome::Failed(error) if error != Errno::EBADF)
        {
            return;
        }
        let number: u64 = stream.descriptor();
        let is_pipe = || {
            self.calls
                .linux
                .descriptor(number)
                .is_ok_and(|fd| fd.is_pipe_or_socket())
        };
        let most: usize = if text.len() > PIPE_BYTES && is_pipe() {
            PIPE_BYTES
        } else {
            text.len()
        };
        let mut outcome = Outcome::Written;
        while !text.is_empty() {
            let piece: &[u8] = &text[..text.len().min(most)];
            match self
                .calls
                .system_call(Op::Write, [number, 0, 0, 0], piece, &mut [])
            {
                Ok(written @ 1..) => {
                    text = &text[written..];
                    self.progress.fetch_add(1, Relaxed);
                }
                Err(Errno::EINTR) => {}
                // The device has been told that this text is written, so it cannot send it again.
                Err(Errno::EAGAIN) => _ = self.has_room(stream, None),
                failed => {
                    outcome = Outcome::Failed(failed.err().unwrap_or(Errno::EIO));
                    break;
                }
            }
        }
        self.outcomes()[stream as usize] = outcome;
        if outcome != Outcome::Written {
            self.hold(stream);
        }
    }

    fn has_room(&self, stream: Stream, timeout: Option<&Timespec>) -> bool {
        let Ok(fd) = self.calls.linux.descriptor(stream.descriptor()) else {
            return true;
        };
        rustix::event::poll(&mut [PollFd::new(&*fd, PollFlags::OUT)], timeout) != Ok(0)
    }

    /// Whether a write would now wait for the reader.
    pub fn is_full(&self, stream: Stream) -> bool {
        !self.has_room(stream, Some(&Timespec::default()))
    }

    /// A number that grows as text is written.
    pub fn progress(&self) -> u64 {
        self.progress.load(Relaxed)
    }

    fn streaming(&self) -> &AtomicU64 {
        &self.calls.region.control::<AtomicU64>().streaming
    }

    /// Makes the device wait for the result of each write, from about a millisecond on.
    pub fn hold(&self, stream: Stream) {
        self.streaming().fetch_and(!(1 << stream as usize), Release);
    }

    /// Reports the stream's error. If its last write succeeded, the device need not wait for the next.
    pub fn flush(&self, stream: Stream) -> Result<usize, Errno> {
        if self.outcomes()[stream as usize] == Outcome::Written {
            self.streaming().fetch_or(1 << stream as usize, Release);
            return Ok(0);
        }
        self.take_error(stream).map_or(Ok(0), Err)
    }

    pub fn take_error(&self, stream: Stream) -> Option<Errno> {
        let outcome: &mut Outcome = &mut self.outcomes()[stream as usize];
        let Outcome::Failed(error) = *outcome else {
            return None;
        };
        *outcome = Outcome::Unknown;
        Some(error)
    }

    /// A reader that has gone away loses nothing that it wanted, and std ignores a closed stream.
    pub fn take_loss(&self) -> Option<(Stream, io::Error)> {
        [Stream::Out, Stream::Err].into_iter().find_map(|stream| {
            let error = self
                .take_error(stream)
                .filter(|&error| error != Errno::EPIPE && error != Errno::EBADF)?;
            Some((stream, io::Error::from_raw_os_error(error.0)))
        })
    }
}

/// The stream that a `Flush` names.
pub(crate) fn flushed_by(args: [u64; 4]) -> Stream {
    if args[0] == Stream::Err.descriptor() {
        Stream::Err
    } else {
        Stream::Out
    }
}

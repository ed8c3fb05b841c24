//! What waits for a reader that has stopped reading.
//!
//! The thread that blocked in a write leaves the ring to another, and becomes that file's writer.
//! Later text for the file queues behind it, with the calls that must follow that text. The device
//! is told to wait for each write, so a thread that prints stops as it would on Linux, and the queue
//! stays about as long as the ring.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use gpustd_hostcall_protocol::os::process::STDIO_INHERIT;
use gpustd_hostcall_protocol::os::system::SEND_MESSAGE;
use gpustd_hostcall_protocol::{Call, Op, Reply, Request, Stream};

use crate::admission::Permit;
use crate::calls::Calls;
use crate::relay::Turn;
use crate::streams::{Streams, flushed_by};

/// A wait for output to be written.
#[derive(Clone, Copy, Debug)]
pub struct Delay {
    /// Since the wait began, or since a reader last took anything.
    pub idle: Duration,
    /// Whether the program takes the text for written, with no thread still blocked in printing.
    /// On Linux it could not have come this far before the reader had read.
    pub is_owed: bool,
}

impl Delay {
    /// Whether to go on waiting: for ever for text that is owed, and otherwise while it is read.
    pub fn is_within(self, patience: Duration) -> bool {
        self.is_owed || self.idle <= patience
    }
}

/// A file's device and inode. The two streams, and copies of their descriptors, may share one.
type FileId = (u64, u64);

enum Item {
    Text(Stream, Vec<u8>),
    Call(Op, Call, Request, Permit),
}

struct Backlog {
    /// The turn in which its writer lost the ring.
    turn: Turn,
    /// The stream whose write blocked.
    stream: Stream,
    file: Option<FileId>,
    queue: VecDeque<Item>,
    /// The threads that wait for their own text to be written.
    printers: usize,
}

pub(crate) struct Backlogs {
    pub streams: Streams,
    calls: Arc<Calls>,
    open: Mutex<Vec<Backlog>>,
    /// Whether `open` has any, so that the poller need not lock it.
    any: AtomicBool,
}

fn is_print(op: Op) -> bool {
    matches!(op, Op::Flush | Op::Write | Op::Send)
}

impl Backlogs {
    pub fn new(calls: Arc<Calls>) -> Self {
        Self {
            streams: Streams::new(Arc::clone(&calls)),
            calls,
            open: Mutex::default(),
            any: AtomicBool::new(false),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Backlog>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.any.load(Acquire)
    }

    fn file(&self, number: u64) -> Option<FileId> {
        let stat = rustix::fs::fstat(self.calls.linux.descriptor(number).ok()?).ok()?;
        Some((stat.st_dev, stat.st_ino))
    }

    /// Starts the backlog of the thread that is blocked on `stream`.
    pub fn begin(&self, stream: Stream, turn: Turn) {
        self.streams.hold(stream);
        let mut open = self.lock();
        open.push(Backlog {
            turn,
            stream,
            file: self.file(stream.descriptor()),
            queue: VecDeque::new(),
            printers: 0,
        });
        self.any.store(true, Release);
    }

    /// Lets `add` extend the backlog of the first of these descriptors that has one.
    fn join(&self, numbers: &[u64], add: impl FnOnce(&mut Backlog)) -> bool {
        let mut open = self.lock();
        let mut files = numbers.iter().filter_map(|&number| self.file(number));
        files
            .find_map(|file| open.iter().position(|backlog| backlog.file == Some(file)))
            .map(|index| add(&mut open[index]))
            .is_some()
    }

    /// Queues the text and returns true, if its file has a backlog.
    #[cold]
    pub fn take_text(&self, stream: Stream, text: &[u8]) -> bool {
        self.join(&[stream.descriptor()], |backlog| {
            self.streams.hold(stream);
            backlog.queue.push_back(Item::Text(stream, text.to_vec()));
        })
    }

    /// Takes the call and returns true, if it must not overtake a backlog.
    #[cold]
    pub fn take_call(&self, op: Op, call: Call, request: &Request) -> bool {
        let numbers: Vec<u64> = match op {
            Op::Flush => vec![flushed_by(request.args).descriptor()],
            Op::Write | Op::Send | Op::Shutdown => vec![request.args[0]],
            // Queued text needs no other number, and that of the pipe's reader must be free to go.
            Op::Close if matches!(request.args[0], 1 | 2) => vec![request.args[0]],
            Op::System => match (request.args[0] as libc::c_long, request.args[2]) {
                (libc::SYS_dup3, target @ (1 | 2)) => vec![target],
                (libc::SYS_shutdown | libc::SYS_sendfile, _) => vec![request.args[1]],
                _ if request.args[0] == SEND_MESSAGE => vec![request.args[1]],
                _ => return false,
            },
            Op::Spawn => {
                let stdio = self.calls.spawn_stdio(call, request).into_iter().flatten();
                let number = |(own, given): (i32, i32)| {
                    u64::try_from(if given == STDIO_INHERIT { own } else { given }).ok()
                };
                // A terminal is a child's input too, but that does not make the child write to it.
                (0..).zip(stdio).skip(1).filter_map(number).collect()
            }
            _ => return false,
        };
        self.join(&numbers, |backlog| {
            if self.calls.blocked.crowd_out(call) && is_print(op) {
                return self.calls.reply(call, Err(Reply::RETRY));
            }
            let permit: Permit = self.calls.blocked.permit(call);
            backlog.printers += usize::from(is_print(op));
            backlog
                .queue
                .push_back(Item::Call(op, call, *request, permit));
        })
    }

    /// Works through the backlog of this turn, and ends it.
    pub fn catch_up(&self, turn: Turn) {
        let mut printed = false;
        while let Some(item) = self.next(turn, printed) {
            printed = matches!(item, Item::Call(op, ..) if is_print(op));
            match item {
                Item::Text(stream, text) => self.streams.write(stream, &text),
                Item::Call(op, call, request, permit) => {
                    let result = if op == Op::Flush {
                        let error = self.streams.take_error(flushed_by(request.args));
                        error.map_or(Ok(0), Err)
                    } else {
                        self.calls
                            .serve(op, call, &request, &mut Default::default())
                    };
                    drop(permit);
                    self.calls.reply(call, result);
                }
            }
        }
    }

    fn next(&self, turn: Turn, printed: bool) -> Option<Item> {
        let mut open = self.lock();
        let index: usize = open.iter().position(|backlog| backlog.turn == turn)?;
        open[index].printers -= usize::from(printed);
        let item: Option<Item> = open[index].queue.pop_front();
        if item.is_none() {
            open.remove(index);
            self.any.store(!open.is_empty(), Release);
        }
        item
    }

    /// The output that is lost if the program ends now.
    pub fn take_loss(&self) -> Option<(Stream, io::Error)> {
        self.streams.take_loss().or_else(|| {
            let stream: Stream = self.lock().first()?.stream;
            let reason = "its reader had stopped reading when the program ended";
            Some((stream, io::Error::new(io::ErrorKind::TimedOut, reason)))
        })
    }

    /// Waits until `is_done`, and returns false if `goes_on` says to stop first.
    pub fn wait(&self, is_done: impl Fn() -> bool, mut goes_on: impl FnMut(Delay) -> bool) -> bool {
        let start = Instant::now();
        let (mut progress, mut since): (u64, Instant) = (self.streams.progress(), start);
        while !is_done() {
            if progress != self.streams.progress() {
                (progress, since) = (self.streams.progress(), Instant::now());
            }
            let is_owed = self.lock().iter().any(|backlog| backlog.printers == 0);
            let idle: Duration = since.elapsed();
            if !goes_on(Delay { idle, is_owed }) {
                return false;
            }
            let waited: Duration = start.elapsed();
            if waited < Duration::from_micros(200) {
                thread::yield_now()
            } else {
                thread::sleep(waited.min(Duration::from_millis(8)) / 8)
            }
        }
        true
    }
}

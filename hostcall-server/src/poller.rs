//! The thread that reads the ring.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};
use std::{hint, io, mem, thread};

use gpustd_hostcall_protocol::{Call, Errno, Op, RING_WORDS, Record, Reply, Request, Ring, Stream};
use rustix::process::{Resource, getrlimit};

use crate::Ending;
use crate::admission::{DescriptorGate, PortGate, Verdict};
use crate::backlog::Backlogs;
use crate::calls::Calls;
use crate::detached::Detached;
use crate::output::Output;
use crate::relay::{Relay, Turn};
use crate::requests::Requests;
use crate::streams::flushed_by;
use crate::workers::Workers;

/// How long the poller spins after the last record. Then it naps for an eighth of the silence.
const SPIN: Duration = Duration::from_millis(1);
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// The words that are read between two looks at anything but the ring.
const BATCH_WORDS: u64 = 4096;

/// How long the end of a program waits for a reader that one of its threads is blocked on.
const LAST_PATIENCE: Duration = Duration::from_secs(1);

/// Why a batch ended.
#[derive(PartialEq)]
enum Pause {
    Emptied,
    /// The next record must wait until the pending text is written.
    Text,
    More,
}

pub(crate) struct Poller {
    pub requests: Arc<Requests>,
    calls: Arc<Calls>,
    backlogs: Arc<Backlogs>,
    output: Output,
    workers: Workers,
    port_gate: PortGate,
    descriptor_gate: DescriptorGate,
    detached: Detached,
    position: u64,
    /// Where reading stops. It is set by a halt.
    last: Option<u64>,
    /// The input and output of a quick call.
    scratch: (Vec<u8>, Vec<u8>),
}

impl Drop for Poller {
    fn drop(&mut self) {
        self.requests.ended.store(true, Release);
    }
}

impl Poller {
    pub fn new(calls: Arc<Calls>, backlogs: Arc<Backlogs>, requests: Arc<Requests>) -> Self {
        Self {
            requests,
            calls,
            backlogs,
            output: Output::new(),
            workers: Workers::default(),
            port_gate: PortGate::new(),
            descriptor_gate: DescriptorGate::new(
                getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX),
            ),
            detached: Detached::default(),
            position: 0,
            last: None,
            scratch: Default::default(),
        }
    }

    /// Polls until the server stops. None if another thread took over meanwhile.
    pub fn run(mut self: Box<Self>, relay: &Relay<Box<Self>>) -> Option<()> {
        self.requests.attend();
        let region = self.calls.region;
        let ring: Ring<'_, AtomicU64> = region.ring();
        let backlogs: Arc<Backlogs> = Arc::clone(&self.backlogs);
        // With few cores, a spinning poller would keep the cpu device's own threads from running.
        let crowded = thread::available_parallelism().map_or(true, |cores| cores.get() < 4);
        let mut quiet_since: Option<Instant> = None;
        loop {
            let (stop, drains) = (
                self.requests.stop.load(Acquire),
                self.requests.drains.load(Acquire),
            );
            if self.requests.halt.load(Acquire) {
                self.last.get_or_insert(self.position + RING_WORDS);
            }
            let start = self.position;
            let Some(pause) = self.read_batch(&ring) else {
                self.end(|_| Ending::Corrupt);
                return Some(());
            };
            if self.position != start {
                ring.retire(self.position);
                quiet_since = None;
            }
            if pause != Pause::More && !self.output.pending.is_empty() {
                self = self.write_pending(&backlogs, relay)?;
            }
            if pause != Pause::Emptied {
                continue;
            }
            self.last = self.last.and(Some(self.position));
            if backlogs.is_empty() {
                self.requests.drained.store(drains, Release);
                if stop {
                    return Some(());
                }
            }
            let quiet = quiet_since.get_or_insert_with(Instant::now).elapsed();
            if quiet > SPIN {
                thread::park_timeout((quiet / 8).min(LONGEST_NAP));
            } else if crowded {
                thread::yield_now();
            } else {
                (0..64)
                    .take_while(|_| ring.peek(self.position).is_none())
                    .for_each(|_| hint::spin_loop());
            }
        }
    }

    /// None if the write blocked, so that another thread polls now.
    fn write_pending(
        mut self: Box<Self>,
        backlogs: &Backlogs,
        relay: &Relay<Box<Self>>,
    ) -> Option<Box<Self>> {
        let (stream, mut text) = (self.output.stream, mem::take(&mut self.output.pending));
        if backlogs.is_empty() || !backlogs.take_text(stream, &text) {
            let lent = relay.lend(self, || backlogs.streams.write(stream, &text));
            self = lent.map_err(|turn| backlogs.catch_up(turn)).ok()?;
        }
        text.clear();
        self.output.pending = text;
        Some(self)
    }

    /// Whether the write that is under way waits for a reader.
    pub fn is_blocked(&self) -> bool {
        self.backlogs.streams.is_full(self.output.stream)
    }

    /// Leaves the file to the thread that is blocked on it.
    pub fn leave_writer(&self, turn: Turn) {
        self.backlogs.begin(self.output.stream, turn);
    }

    /// None if the ring is corrupt.
    fn read_batch(&mut self, ring: &Ring<'_, AtomicU64>) -> Option<Pause> {
        let (end, halted) = (self.position + BATCH_WORDS, self.last.is_some());
        if self.last.is_some_and(|last| self.position >= last) {
            return Some(Pause::Emptied);
        }
        while self.position < end {
            let Some(record) = ring.peek(self.position) else {
                return Some(Pause::Emptied);
            };
            let Ok(record) = record else {
                return self.before_corruption();
            };
            let mut words = record.words();
            match record {
                Record::Output { stream, .. } => {
                    let (lap, length) = ring.rest_of_lap(self.position);
                    let limit: usize = length.min(BATCH_WORDS as usize);
                    if !self.output.has_room(stream, limit) {
                        return Some(Pause::Text);
                    }
                    words = self.output.gather(stream, lap, limit) as u64;
                    // The header was there a moment ago.
                    if words == 0 {
                        return self.before_corruption();
                    }
                }
                Record::Skip { .. } => {}
                _ if halted => {}
                _ if !self.output.pending.is_empty() => return Some(Pause::Text),
                Record::Call(call) => self.call(call)?,
                Record::Grid(grid) => self
                    .calls
                    .start_grid(grid, ring.body(self.position)[0].load(Relaxed)),
                Record::Queued { words } => {
                    let words = ring.body(self.position)[..words as usize].iter();
                    let bytes: Vec<u8> = words
                        .flat_map(|word| word.load(Relaxed).to_le_bytes())
                        .collect();
                    if !self.calls.device.enqueue(&bytes) {
                        return None;
                    }
                }
                Record::Fault(fault) => self.end(|_| Ending::Fault(fault)),
            }
            self.position = ring.clear(self.position, words);
        }
        Some(Pause::More)
    }

    /// The text that came before a bad record is written first.
    fn before_corruption(&self) -> Option<Pause> {
        (!self.output.pending.is_empty()).then_some(Pause::Text)
    }

    /// `ending` is given the output that is lost, if any is.
    fn end(&self, ending: impl FnOnce(Option<(Stream, io::Error)>) -> Ending) {
        self.backlogs.wait(
            || self.backlogs.is_empty(),
            |delay| delay.is_within(LAST_PATIENCE),
        );
        self.calls.device.end(ending(self.backlogs.take_loss()));
    }

    /// None if the call names no port.
    fn call(&mut self, call: Call) -> Option<()> {
        let request: Request = self.calls.request(call)?;
        let result = match Op::from_number(call.op) {
            None => Err(Errno::ENOSYS),
            Some(Op::Nop) => Ok(0),
            Some(op)
                if !self.backlogs.is_empty() && self.backlogs.take_call(op, call, &request) =>
            {
                return Some(());
            }
            Some(Op::Flush) => self.backlogs.streams.flush(flushed_by(request.args)),
            Some(Op::Exit) => {
                let code = request.args[0] as i32;
                self.end(|lost_output| Ending::Exit { code, lost_output });
                Ok(0)
            }
            Some(Op::Collect) => self.detached.collect(&self.calls, call, request.args[0]),
            Some(_) if call.opens_first && !self.has_descriptor_to_spare() => Err(Reply::RETRY),
            Some(op) if self.calls.is_quick(op, &request) => {
                self.calls.serve(op, call, &request, &mut self.scratch)
            }
            Some(op) => match self.hand_over(op, call, request) {
                Ok(()) => return Some(()),
                Err(code) => Err(code),
            },
        };
        self.calls.reply(call, result);
        Some(())
    }

    fn has_descriptor_to_spare(&mut self) -> bool {
        // Any call that is with a worker may be opening one.
        let in_use: u64 =
            self.calls.linux.open_descriptors() + u64::from(self.calls.blocked.count());
        self.descriptor_gate.admits(in_use, Instant::now())
    }

    /// Gives a call that may block to a worker, which replies. Otherwise returns the reply.
    fn hand_over(&mut self, op: Op, call: Call, request: Request) -> Result<(), Errno> {
        let calls: Arc<Calls> = Arc::clone(&self.calls);
        let is_ready = || calls.linux.is_ready(op, request.args);
        match self.port_gate.admit(&calls.blocked, call, is_ready) {
            Verdict::Retry => Err(Reply::RETRY),
            Verdict::Detach => Err(self
                .detached
                .start(&calls, &self.workers, (op, call, request))),
            Verdict::Run => {
                let permit = calls.blocked.permit(call);
                let started = self.workers.run(move || {
                    let result = calls.serve(op, call, &request, &mut Default::default());
                    drop(permit);
                    calls.reply(call, result);
                });
                started.then_some(()).ok_or(Reply::RETRY)
            }
        }
    }
}

//! The thread that reads the ring.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};
use std::{hint, thread};

use gpustd_hostcall_protocol::{Call, Errno, Op, Record, Reply, Request, Ring, Stream};

use crate::Ending;
use crate::calls::Calls;
use crate::output::Output;
use crate::requests::Requests;
use crate::workers::Workers;

/// How long the poller spins after the last record. Then it naps for an eighth of the silence.
const SPIN: Duration = Duration::from_millis(1);
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// The words that are read between two looks at anything but the ring.
const BATCH_WORDS: u64 = 4096;

pub(crate) struct Poller {
    calls: Arc<Calls>,
    requests: Arc<Requests>,
    output: Output,
    workers: Workers,
    position: u64,
    /// The input and output of a quick call.
    scratch: (Vec<u8>, Vec<u8>),
}

impl Poller {
    pub fn new(calls: Arc<Calls>, requests: Arc<Requests>) -> Self {
        let (output, workers) = (Output::new(Arc::clone(&calls)), Workers::default());
        Self {
            calls,
            requests,
            output,
            workers,
            position: 0,
            scratch: Default::default(),
        }
    }

    pub fn run(mut self) {
        let region = self.calls.region;
        let ring: Ring<'_, AtomicU64> = region.ring();
        // With few cores, a spinning poller would keep the cpu device's own threads from running.
        let crowded = thread::available_parallelism().map_or(true, |cores| cores.get() < 4);
        let mut quiet_since: Option<Instant> = None;
        loop {
            let (stop, drains) = (
                self.requests.stop.load(Acquire),
                self.requests.drains.load(Acquire),
            );
            let start = self.position;
            let Some(emptied) = self.read_batch(&ring) else {
                return self.calls.device.end(Ending::Corrupt);
            };
            if self.position != start {
                ring.retire(self.position);
                quiet_since = None;
            }
            if !emptied {
                continue;
            }
            self.output.write_pending();
            self.requests.drained.store(drains, Release);
            if stop {
                return;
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

    /// Whether the ring is now empty. None if it is corrupt.
    fn read_batch(&mut self, ring: &Ring<'_, AtomicU64>) -> Option<bool> {
        let end = self.position + BATCH_WORDS;
        while self.position < end {
            let Some(record) = ring.peek(self.position) else {
                return Some(true);
            };
            let record = record.ok()?;
            let mut words = record.words();
            match record {
                Record::Output { stream, .. } => {
                    let (lap, length) = ring.rest_of_lap(self.position);
                    words = self
                        .output
                        .gather(stream, lap, length.min(BATCH_WORDS as usize))
                        as u64;
                    // The header was there a moment ago.
                    if words == 0 {
                        return None;
                    }
                }
                Record::Skip { .. } => {}
                Record::Call(call) => {
                    self.output.write_pending();
                    self.call(call)?;
                }
                Record::Grid(grid) => {
                    self.output.write_pending();
                    self.calls
                        .start_grid(grid, ring.body(self.position)[0].load(Relaxed));
                }
                Record::Fault(fault) => {
                    self.output.write_pending();
                    self.calls.device.end(Ending::Fault(fault));
                }
            }
            self.position = ring.clear(self.position, words);
        }
        Some(false)
    }

    /// None if the call names no port.
    fn call(&mut self, call: Call) -> Option<()> {
        let request: Request = self.calls.request(call)?;
        let result = match Op::from_number(call.op) {
            None => Err(Errno::ENOSYS),
            Some(Op::Nop) => Ok(0),
            Some(Op::Flush) => self
                .output
                .flush(if request.args[0] == Stream::Err.descriptor() {
                    Stream::Err
                } else {
                    Stream::Out
                }),
            Some(Op::Exit) => {
                self.calls.device.end(Ending::Exit {
                    code: request.args[0] as i32,
                    lost_output: self.output.take_error(),
                });
                Ok(0)
            }
            Some(op) if self.calls.is_quick(op, &request) => {
                self.calls.serve(op, call, &request, &mut self.scratch)
            }
            Some(op) => match self.calls.admit_blocking(op, call, &request) {
                None => Err(Reply::RETRY),
                Some(permit) => {
                    let calls = Arc::clone(&self.calls);
                    let started = self.workers.run(move || {
                        let result = calls.serve(op, call, &request, &mut Default::default());
                        drop(permit);
                        calls.reply(call, result);
                    });
                    if started {
                        return Some(());
                    }
                    Err(Reply::RETRY)
                }
            },
        };
        self.calls.reply(call, result);
        Some(())
    }
}

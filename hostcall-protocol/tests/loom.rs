//! Model-checks the handshake that both sides use, over every interleaving and every stale read that
//! the orderings allow. The ring is four words long, so that it wraps and fills.

use std::sync::Arc;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed};

use gpustd_hostcall_protocol::{Call, Grid, Record, Reply, Ring, Stream, Word};
use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicU64;
use loom::thread;

const LENGTH: u64 = 4;

#[derive(Default)]
struct Model(AtomicU64);

impl Word for Model {
    fn get(&self, order: Ordering) -> u64 {
        self.0.load(order)
    }

    fn set(&self, value: u64, order: Ordering) {
        self.0.store(value, order);
    }
}

#[derive(Default)]
struct Shared {
    words: [Model; 6],
    retired: Model,
    next: AtomicU64,
    replies: [Model; 2],
    /// Plain memory: loom fails the test if the two sides race on it.
    ports: [UnsafeCell<u64>; 2],
}

// SAFETY: that the handshake makes this so is what is being checked.
unsafe impl Sync for Shared {}

fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(value) => return value,
            None => thread::yield_now(),
        }
    }
}

impl Shared {
    fn ring(&self) -> Ring<'_, Model> {
        Ring::new(&self.words, LENGTH, &self.retired)
    }

    fn send(&self, record: Record, body: &[u64]) {
        let position = self.next.fetch_add(record.words(), Relaxed);
        until(|| (position + record.words() <= self.ring().limit()).then_some(()));
        for (word, &value) in self.ring().body(position).iter().zip(body) {
            word.set(value, Relaxed);
        }
        self.ring().publish(position, record);
    }

    fn print(&self, body: &[u64]) {
        self.send(
            Record::Output {
                stream: Stream::Out,
                bytes: body.len() as u32 * 8,
            },
            body,
        );
    }

    fn call(&self, port: u16, tag: u16, input: u64, order: Ordering) -> u64 {
        let (cell, word) = (
            &self.ports[usize::from(port)],
            &self.replies[usize::from(port)],
        );
        // SAFETY: loom checks the access.
        cell.with_mut(|cell| unsafe { *cell = input });
        self.send(
            Record::Call(Call {
                op: 0,
                port,
                tag,
                has_request: true,
                ..Call::default()
            }),
            &[],
        );
        let reply = until(|| Reply::receive(word, tag, order).ok());
        assert_eq!(reply.result, Ok(input));
        // SAFETY: loom checks the access.
        cell.with(|cell| unsafe { *cell })
    }

    /// Serves `records`, doubling each call's input, and returns the words that were printed.
    fn serve(&self, records: usize) -> Vec<u64> {
        let (ring, mut position, mut printed) = (self.ring(), 0, Vec::new());
        for _ in 0..records {
            let record = until(|| ring.peek(position)).expect("a header, not stale text");
            match record {
                Record::Output { bytes, .. } => printed.extend(
                    ring.body(position)[..bytes as usize / 8]
                        .iter()
                        .map(|word| word.get(Relaxed)),
                ),
                Record::Call(Call { port, tag, .. }) => {
                    // SAFETY: loom checks the access.
                    let input = self.ports[usize::from(port)]
                        .with_mut(|cell| unsafe { cell.replace(*cell * 2) });
                    Reply {
                        tag,
                        result: Ok(input),
                    }
                    .send(&self.replies[usize::from(port)]);
                }
                Record::Grid(_) => printed.push(ring.body(position)[0].get(Relaxed)),
                other => panic!("{other:?} was never sent"),
            }
            position = ring.clear(position, record.words());
            ring.retire(position);
        }
        printed
    }
}

/// Runs each device function on its own thread against the host.
fn check(devices: &'static [fn(&Shared)], records: usize, printed: fn(Vec<u64>)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.max_branches = 100_000;
    model.check(move || {
        let shared = Arc::new(Shared::default());
        let threads: Vec<_> = devices
            .iter()
            .map(|device| (device, Arc::clone(&shared)))
            .map(|(device, shared)| thread::spawn(move || device(&shared)))
            .collect();
        printed(shared.serve(records));
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_port_is_reused_without_a_race_or_a_stale_reply() {
    check(
        &[|shared| {
            assert_eq!(
                [
                    shared.call(0, 1, 10, Acquire),
                    shared.call(0, 2, 11, Acquire)
                ],
                [20, 22]
            )
        }],
        2,
        |printed| assert_eq!(printed, []),
    );
}

#[test]
fn text_survives_a_ring_that_wraps_and_fills() {
    // The text looks like a fault's header, so a word that was not cleared would be noticed.
    check(
        &[|shared| {
            [4, 12, 20]
                .into_iter()
                .for_each(|word| shared.print(&[word, word]))
        }],
        3,
        |printed| assert_eq!(printed, [4, 4, 12, 12, 20, 20]),
    );
}

#[test]
fn two_writers_do_not_tear_each_others_records() {
    check(
        &[|shared| shared.print(&[4]), |shared| shared.print(&[12])],
        2,
        |printed| assert!(printed == [4, 12] || printed == [12, 4]),
    );
}

#[test]
fn a_grid_is_not_seen_before_its_argument() {
    const GRID: Record = Record::Grid(Grid {
        kernel: 1,
        blocks: 1,
        warps: 1,
        stream: 0,
    });
    check(
        &[|shared| {
            [4, 12, 20]
                .into_iter()
                .for_each(|word| shared.send(GRID, &[word]))
        }],
        3,
        |arguments| assert_eq!(arguments, [4, 12, 20]),
    );
}

#[test]
#[should_panic(expected = "Causality violation")]
fn the_model_notices_output_read_without_acquiring() {
    check(&[|shared| _ = shared.call(0, 1, 10, Relaxed)], 1, drop);
}

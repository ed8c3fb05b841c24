//! Runs the lanes of one block as fibers on one host thread.

use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use std::{mem, thread};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::library::Entry;
use super::primitives::{Lane, STACK_BYTES, Yield};

type Fiber = Coroutine<u64, Yield, (), DefaultStack>;

enum State {
    /// With the result of what it yielded for.
    Ready(Fiber, u64),
    Stopped(Fiber, Yield),
    Ended,
}

/// What one host thread keeps from block to block.
pub(super) struct Runner<'a> {
    pub entry: Entry,
    pub arguments: &'a [*const c_void],
    pub trapped: &'a AtomicBool,
    /// A lane that never yields hands its stack straight to the next.
    pub stacks: Vec<DefaultStack>,
}

impl Runner<'_> {
    /// Runs a lane for each set of registers, to the end of all.
    ///
    /// # Safety
    ///
    /// The entry may be called with the arguments on every lane.
    pub unsafe fn run(&mut self, registers: impl Iterator<Item = [u64; 15]>) {
        let mut lanes: Vec<State> = Vec::new();
        for registers in registers {
            let (entry, arguments, trapped) = (self.entry, self.arguments, self.trapped);
            let stack = self.stacks.pop().unwrap_or_else(|| {
                DefaultStack::new(STACK_BYTES).expect("the host has memory for a stack")
            });
            // SAFETY: the caller's promise. Every fiber ends before this function returns.
            let fiber = unsafe {
                Fiber::with_stack_unchecked(stack, move |yielder: &Yielder<u64, Yield>, _| {
                    Lane {
                        registers,
                        yielder: Some(yielder),
                        trapped,
                    }
                    .run(entry, arguments);
                })
            };
            lanes.push(self.resume(fiber, 0));
        }
        let mut stalled_since: Option<Instant> = None;
        while lanes.iter().any(|lane| !matches!(lane, State::Ended)) {
            release_barrier(&mut lanes);
            lanes.chunks_mut(32).for_each(release_exchange);
            let mut progressed = false;
            for lane in &mut lanes {
                *lane = match mem::replace(lane, State::Ended) {
                    State::Ready(fiber, result) => {
                        progressed = true;
                        self.resume(fiber, result)
                    }
                    State::Stopped(fiber, Yield::Waiting) => {
                        let state = self.resume(fiber, 0);
                        progressed |= !matches!(state, State::Stopped(_, Yield::Waiting));
                        state
                    }
                    other => other,
                };
            }
            if progressed {
                stalled_since = None;
            } else {
                nap(stalled_since.get_or_insert_with(Instant::now).elapsed());
            }
        }
    }

    fn resume(&mut self, mut fiber: Fiber, result: u64) -> State {
        match fiber.resume(result) {
            CoroutineResult::Yield(reason) => State::Stopped(fiber, reason),
            CoroutineResult::Return(()) => {
                self.stacks.push(fiber.into_stack());
                State::Ended
            }
        }
    }
}

/// A lane that waits, works and waits again looks stalled too, so naps stay short.
fn nap(stalled: Duration) {
    if stalled < Duration::from_millis(20) {
        thread::yield_now()
    } else {
        thread::sleep(Duration::from_micros(100))
    }
}

fn make_ready(lane: &mut State, result: u64) {
    if let State::Stopped(fiber, _) = mem::replace(lane, State::Ended) {
        *lane = State::Ready(fiber, result);
    }
}

/// As on a GPU, lanes that have ended do not hold up a barrier.
fn release_barrier(lanes: &mut [State]) {
    if lanes
        .iter()
        .all(|lane| matches!(lane, State::Ended | State::Stopped(_, Yield::Barrier)))
    {
        lanes.iter_mut().for_each(|lane| make_ready(lane, 0));
    }
}

fn release_exchange(warp: &mut [State]) {
    if !warp.iter().all(|lane| {
        matches!(
            lane,
            State::Ended | State::Stopped(_, Yield::Exchange { .. })
        )
    }) {
        return;
    }
    let values: [Option<u32>; 32] = std::array::from_fn(|index| match warp.get(index) {
        Some(&State::Stopped(_, Yield::Exchange { value, .. })) => Some(value),
        _ => None,
    });
    let votes: u64 = values
        .iter()
        .zip(0..)
        .map(|(value, index)| u64::from(value.is_some_and(|value| value != 0)) << index)
        .sum();
    for (lane, index) in warp.iter_mut().zip(0_u32..) {
        let State::Stopped(
            _,
            Yield::Exchange {
                kind,
                value,
                operand,
            },
        ) = *lane
        else {
            continue;
        };
        let source = [
            operand % 32,
            index ^ (operand % 32),
            index + operand % 32,
            index.wrapping_sub(operand % 32),
        ][kind as usize % 4];
        make_ready(
            lane,
            votes << 32
                | u64::from(
                    values
                        .get(source as usize)
                        .copied()
                        .flatten()
                        .unwrap_or(value),
                ),
        );
    }
}

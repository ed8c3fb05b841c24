//! Fetching operands ahead of the products that need them.

use super::crew::{Crew, STAGES};
use super::fetch::Fetcher;
use super::layout::lane;
use super::{Number, Operand, Run};
use crate::device::arch::{at_least, exactly};
use crate::device::ptx;

/// Waits for the lane's own copies, but for those of the `later` steps, and lets products see them.
#[inline(always)]
fn land(crew: &Crew, later: u32) {
    if at_least::<90>() {
        crew.publish();
    } else if at_least::<80>() {
        // SAFETY: they only wait.
        unsafe {
            match later {
                0 => ptx::wait_for_copies::<0>(),
                1 => ptx::wait_for_copies::<1>(),
                2 => ptx::wait_for_copies::<2>(),
                _ => ptx::wait_for_copies::<3>(),
            }
        }
    }
}

#[inline(always)]
fn end_step() {
    if at_least::<80>() && !at_least::<90>() {
        // SAFETY: it only groups copies.
        unsafe { ptx::commit_copies() }
    }
}

/// The run's first tile, in memory of its own. The block has `ROWS` rows.
#[inline(always)]
#[track_caller]
pub fn load<const ROWS: usize, T: Number, const R: usize, const C: usize>(
    crew: &Crew,
    run: Run<T, R, C>,
) -> Operand<'_, T, R, C> {
    let ((start, _), mut fetcher) = (crew.reserve(Run::<T, R, C>::BYTES, 1), Fetcher::new(run));
    let bytes: u32 = fetcher.engine_bytes();
    crew.end_load();
    crew.publish();
    crew.meet();
    // SAFETY: the memory is free, and the last barrier is kept for this. Lanes see the tile after they meet again and end the load.
    unsafe {
        if bytes != 0 {
            crew.start_phase(STAGES, bytes, |barrier| fetcher.by_engine(start, barrier));
            crew.is_loading.set(true);
        }
        fetcher.by_lanes::<ROWS>(start);
        end_step();
        land(crew, 0);
        crew.meet();
        Operand::new(start)
    }
}

/// A ring of stages, each with room for a tile of both runs.
struct Ring<'a, T, U, const R: usize, const C: usize, const S: usize, const D: usize> {
    crew: &'a Crew,
    runs: (Fetcher<T, R, C>, Fetcher<U, S, D>),
    start: u32,
    stages: u32,
    /// The stage to fill next, and the steps that are still to be fetched.
    next: u32,
    unfetched: usize,
}

impl<T: Number, U: Number, const R: usize, const C: usize, const S: usize, const D: usize>
    Ring<'_, T, U, R, C, S, D>
{
    const BYTES: u32 = Run::<T, R, C>::BYTES + Run::<U, S, D>::BYTES;

    #[inline(always)]
    fn offsets(&self, stage: u32) -> (u32, u32) {
        let first: u32 = self.start.wrapping_add(stage.wrapping_mul(Self::BYTES));
        (first, first.wrapping_add(Run::<T, R, C>::BYTES))
    }

    #[inline(always)]
    fn after(&self, stage: u32) -> u32 {
        let next: u32 = stage.wrapping_add(1);
        if next == self.stages { 0 } else { next }
    }

    #[inline(always)]
    fn engine_bytes(&self) -> u32 {
        self.runs.0.engine_bytes() + self.runs.1.engine_bytes()
    }

    /// # Safety
    ///
    /// The lanes have met since the next stage was last read.
    #[inline(always)]
    unsafe fn fetch<const ROWS: usize>(&mut self) {
        if let Some(rest) = self.unfetched.checked_sub(1) {
            let ((first, second), bytes) = (self.offsets(self.next), self.engine_bytes());
            // SAFETY: the caller's promise.
            unsafe {
                if bytes != 0 {
                    self.crew.start_phase(
                        self.next,
                        bytes,
                        #[inline(always)]
                        |barrier| {
                            self.runs.0.by_engine(first, barrier);
                            self.runs.1.by_engine(second, barrier);
                        },
                    );
                }
                self.runs.0.by_lanes::<ROWS>(first);
                self.runs.1.by_lanes::<ROWS>(second);
            }
            (self.next, self.unfetched) = (self.after(self.next), rest);
        }
        end_step();
    }
}

/// See [`Block::for_each`](super::Block::for_each). The block has `ROWS` rows.
#[inline(always)]
#[track_caller]
pub fn run<
    const ROWS: usize,
    T: Number,
    U: Number,
    const R: usize,
    const C: usize,
    const S: usize,
    const D: usize,
>(
    crew: &Crew,
    runs: (Run<T, R, C>, Run<U, S, D>),
    count: usize,
    mut step: impl FnMut(usize, Operand<'_, T, R, C>, Operand<'_, U, S, D>),
) {
    assert!(
        !crew.is_fetching.replace(true),
        "a step of `for_each` cannot call `for_each`"
    );
    let bytes: u32 = Ring::<T, U, R, C, S, D>::BYTES;
    let (start, stages): (u32, u32) = crew.reserve(bytes, STAGES);
    let end: u32 = crew.free.get();
    let runs = (Fetcher::new(runs.0), Fetcher::new(runs.1));
    let mut ring = Ring {
        crew,
        runs,
        start,
        stages,
        next: 0,
        unfetched: count,
    };
    let uses_lanes: bool = ring.engine_bytes() != bytes;
    // With enough stages, a step's products go on while the next begins. Its stage is then free one step later.
    let overlaps: bool = exactly::<90>() && stages > 2;
    let ahead: u32 = stages.wrapping_sub(1 + u32::from(overlaps));
    // Half of the warps copy after their products, so the tensor cores have work while the others copy.
    let is_late: bool =
        at_least::<80>() && !at_least::<90>() && ahead != 0 && lane::<ROWS>() >= 128;
    crew.end_products();
    crew.publish();
    crew.meet();
    let (mut index, mut stage, mut lead): (usize, u32, u32) = (0, 0, 0);
    // SAFETY: the lanes meet between reading a stage and filling it, and between filling and reading it.
    unsafe {
        while index < count {
            // Its first round fills the ring, and each later one a single stage.
            while !is_late || lead != ahead {
                ring.fetch::<ROWS>();
                if lead == ahead {
                    break;
                }
                lead = lead.wrapping_add(1);
            }
            if uses_lanes && (index == 0 || ahead == 0) {
                land(crew, ahead - u32::from(is_late));
                crew.meet();
            }
            crew.end_load();
            if ring.engine_bytes() != 0 {
                crew.await_phase(stage);
            }
            let (first, second): (u32, u32) = ring.offsets(stage);
            step(index, Operand::new(first), Operand::new(second));
            if is_late {
                ring.fetch::<ROWS>();
            }
            crew.end_earlier_products();
            if !overlaps {
                crew.end_products();
            }
            if uses_lanes {
                land(crew, ahead.saturating_sub(1));
            }
            crew.meet();
            (index, stage) = (index + 1, ring.after(stage));
        }
    }
    crew.end_products();
    crew.end_load();
    crew.meet();
    crew.is_fetching.set(false);
    // What a step has taken lies above the ring, and may outlive it.
    if crew.free.get() == end {
        crew.free.set(start);
    }
}

//! The quick way through half floats that lie in whole, aligned runs.
//!
//! A lane waits for a load only when it first uses the result. So these kernels *fetch* several runs before they widen any,
//! which keeps enough loads under way to use all of the memory's speed.

use std::marker::PhantomData;

use gpustd::device::{Disjoint, Lane};

use crate::run::{Aligned, RUN, Run, each, narrow};
use crate::scalar::Half;

/// The runs that a lane fetches at once.
pub const TURNS: usize = 4;
/// The lanes of a block that calls `own_runs`.
pub const LANES: u32 = 256;

#[inline(always)]
pub(crate) fn turns<W>(mut make: impl FnMut(usize) -> W) -> [W; TURNS] {
    [make(0), make(1), make(2), make(3)]
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Fetched<T>([u32; RUN / 2], PhantomData<T>);

impl<T: Half> Fetched<T> {
    #[inline(always)]
    pub fn widen(self) -> Run<f32> {
        each(|place| T::widen_word(self.0[place / 2])[place % 2])
    }
}

#[inline(always)]
pub(crate) fn check_start<T>(start: *const T) {
    assert!(start.addr().is_multiple_of(16), "the runs are not aligned");
}

/// The run with that number, or zeros if there is none.
#[inline(always)]
pub(crate) fn fetch<T: Half>(values: &[T], run: u32) -> Fetched<T> {
    check_start(values.as_ptr());
    if run < (values.len() / RUN) as u32 {
        // SAFETY: the run exists, and is aligned.
        unsafe {
            values
                .as_ptr()
                .cast::<Fetched<T>>()
                .add(run as usize)
                .read()
        }
    } else {
        Fetched([0; RUN / 2], PhantomData)
    }
}

/// Sets the run with that number, if there is one.
///
/// # Safety
///
/// No other lane has it.
#[inline(always)]
pub(crate) unsafe fn put<T: Half>(out: &mut Disjoint<'_, T>, run: u32, values: Run<f32>) {
    check_start(out.as_mut_ptr());
    if run < (out.len() / RUN) as u32 {
        // SAFETY: the caller's promise. The run exists, and is aligned.
        unsafe {
            out.as_mut_ptr()
                .cast::<Aligned<T>>()
                .add(run as usize)
                .write(Aligned(narrow(values)))
        };
    }
}

/// The numbers of runs that no other lane has, in a launch of one dimension that covers under 2^32 runs.
///
/// The first block has the last runs. Other kernels go forwards, so each then starts with what the one before left in the cache.
#[inline(always)]
pub(crate) fn own_runs(lane: Lane) -> [u32; TURNS] {
    let first: u32 =
        (lane.grid_dim().x - 1 - lane.block_idx().x) * (TURNS as u32 * LANES) + lane.thread_idx().x;
    turns(|turn| first + turn as u32 * LANES)
}

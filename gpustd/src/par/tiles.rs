//! Running the [algorithms of blocks](crate::blocks) with the program's closures, on a device.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{iter, mem, ptr};

use gpustd_libc::kernel::{Job, MAX_SHARES, Slot, Width, par_lanes, report_failure};

use super::engine;
use super::items::Places;
use super::zeros::Zeros;
use crate::blocks::chain::{self, Link};
use crate::blocks::radix::{self, Pass};
use crate::blocks::{TILE, WARP, from_first_lane, scan, select};
use crate::device::{Lane, Word};

/// `par`'s own lanes are as fast with fewer items.
const FEWEST: usize = 2 * TILE;

/// Blocks need more room than `par`'s lanes. If there is none for this many nanoseconds, the lanes must do.
const PATIENCE: u64 = 20_000_000;

/// The late lanes of earlier jobs may hold every slot for a moment.
const SLOT_PATIENCE: Duration = Duration::from_micros(200);

fn is_worthwhile<T>(items: &[T]) -> bool {
    (1..=8).contains(&size_of::<T>())
        && (FEWEST..=TILE * MAX_SHARES as usize).contains(&items.len())
        && !engine::is_nested()
}

/// What a block has claimed.
#[derive(Clone, Copy)]
struct Share {
    index: usize,
    /// Whether the block has had no other.
    is_first: bool,
    slot: &'static Slot,
}

#[allow(missing_gpu_kernel_export_name, reason = "it is launched by address")]
#[unsafe(link_section = ".gpustd.kernel")]
unsafe extern "gpu-kernel" fn blocks<F: Fn(Lane, Share) + Sync>(slot: *const Slot) {
    const NONE: usize = usize::MAX;

    // SAFETY: this is a lane of a job with this body, which lives while a block has a share.
    unsafe {
        let (exit, lane) = (crate::kernel::exit::Exit::new(), Lane::new());
        let ((slot, body), mut is_first) = (Slot::enter(slot), true);
        // Others will wait for the block, so none of its lanes may still be waiting for a stack.
        lane.sync_block();
        loop {
            let claim = || slot.claim(is_first).map_or(NONE, |share| share as usize);
            match from_first_lane(lane, claim) {
                NONE => break,
                index => (*body.cast::<F>())(
                    lane,
                    Share {
                        index,
                        is_first,
                        slot,
                    },
                ),
            }
            is_first = false;
        }
        if lane.index_in_block() == 0 {
            slot.leave();
        }
        mem::forget(exit);
    }
}

/// Has blocks of `lanes` call `body` with each share. Returns false, having done nothing, if there is no room.
fn run<F: Fn(Lane, Share) + Sync>(shares: usize, lanes: usize, body: F) -> bool {
    // More than can run at once only cost the time that they take to leave.
    let width = Width::Blocks(3 * par_lanes() / lanes as u32, (lanes / WARP) as u32);
    let kernel: u32 = (blocks::<F> as *const ()).addr() as u32;
    let (work, start): (*const u8, Instant) = ((&raw const body).cast(), Instant::now());
    // SAFETY: the kernel serves the slot with this body, which outlives the job.
    let tries = iter::repeat_with(|| unsafe { Job::start(kernel, work, shares as u32, width) });
    let mut tries = tries.take_while(|job| job.is_some() || start.elapsed() < SLOT_PATIENCE);
    tries.find_map(|job| job).is_some_and(|mut job| {
        let has_run: bool = job.leave_to_blocks(PATIENCE);
        job.join();
        has_run
    })
}

/// A lane's work on a tile of a chain. Other blocks wait for that, so a panic must not end the lane.
struct Member<'a> {
    slot: &'a Slot,
    has_failed: Cell<bool>,
    payload: &'a Mutex<Option<Box<dyn Any + Send>>>,
}

impl Member<'_> {
    /// Runs the program's code. None if that panics, or has before.
    #[inline(always)]
    fn attempt<R>(&self, code: impl FnOnce() -> R) -> Option<R> {
        if self.has_failed.get() {
            return None;
        }
        let fail = |payload: Box<dyn Any + Send>| {
            self.has_failed.set(true);
            self.slot.cancel();
            keep_first(self.payload, payload);
        };
        panic::catch_unwind(AssertUnwindSafe(code))
            .map_err(fail)
            .ok()
    }
}

#[cold]
#[inline(never)]
fn keep_first(first: &Mutex<Option<Box<dyn Any + Send>>>, payload: Box<dyn Any + Send>) {
    // A lane that finds it locked is not the first.
    let later = match first.try_lock().as_deref_mut() {
        Ok(first @ None) => first.replace(payload),
        _ => Some(payload),
    };
    // Dropping it could panic.
    mem::forget(later);
}

/// As [`run`], with the tiles of a chain of `len` items.
fn run_chain(len: usize, body: impl Fn(Lane, Link, &Member) + Sync) -> bool {
    let (mut zeros, first) = (Zeros::new(chain::words(len)), Mutex::new(None));
    let (places, zeros, payload) = (zeros.places(), &zeros, &first);
    let has_run: bool = run(len.div_ceil(TILE), chain::LANES, move |lane, share| {
        // SAFETY: the whole block is here, and there are words.
        let words: *mut u64 = unsafe {
            if share.is_first {
                zeros.clear(lane);
            }
            places.at(0)
        };
        let (tile, slot, has_failed) = (share.index, share.slot, Cell::new(false));
        body(
            lane,
            Link { words, len, tile },
            &Member {
                slot,
                has_failed,
                payload,
            },
        );
    });
    if let Some(payload) = first.into_inner().unwrap_or_else(PoisonError::into_inner) {
        report_failure();
        panic::resume_unwind(payload);
    }
    has_run
}

/// Returns false, having done nothing, if blocks do not suit the items or the device has no room.
pub fn scan<T: Send + Sync>(items: &mut [T], combine: &(impl Fn(&T, &T) -> T + Sync)) -> bool {
    if !gpustd_libc::plain::is_plain::<T>() || !is_worthwhile(items) {
        return false;
    }
    let places: Places<T> = Places::new(items.as_mut_ptr());
    // SAFETY: the items are small and plain, and the program sees only copies of them.
    run_chain(items.len(), move |lane, link, member| unsafe {
        let combine = |left: &T, right: &T| {
            let copies = || combine(&ptr::read(left), &ptr::read(right));
            member.attempt(copies).unwrap_or_else(|| ptr::read(right))
        };
        scan::tile(lane, link, places.at(0), true, &combine);
    })
}

/// None if blocks do not suit the items, or the device has no room for blocks or for a clone of every item.
pub fn filter<T: Clone + Send + Sync>(
    items: &[T],
    keep: &(impl Fn(&T) -> bool + Sync),
) -> Option<Vec<T>> {
    let mut kept: Vec<T> = Vec::new();
    if !is_worthwhile(items) || kept.try_reserve_exact(items.len()).is_err() {
        return None;
    }
    let (places, count) = (Places::new(kept.as_mut_ptr()), &AtomicUsize::new(0));
    // SAFETY: each index names an item, and each place is below their number and comes once.
    let has_run: bool = run_chain(items.len(), move |lane, link, member| unsafe {
        let take = |index: usize| {
            let item: &T = items.get_unchecked(index);
            engine::begin_item(index);
            member.attempt(|| keep(item).then(|| item.clone()))?
        };
        let put = |place: usize, item: T| places.at(place).write(item);
        if let Some(all) = select::tile(lane, link, take, put) {
            count.store(all, Relaxed);
        }
    });
    // SAFETY: the launch wrote that many.
    unsafe { kept.set_len(count.load(Relaxed)) };
    kept.shrink_to_fit();
    has_run.then_some(kept)
}

/// Sorts stably by the bits from `lowest_bit` up, which is a multiple of 8. Returns false, with the numbers in
/// any order, if they are too few or the device has no room.
pub fn radix_sort<T: Word>(numbers: &mut [T], lowest_bit: u32) -> bool {
    if !is_worthwhile(numbers) {
        return false;
    }
    let len: usize = numbers.len();
    let stretches: usize = radix::stretches(
        len,
        std::thread::available_parallelism().map_or(1, usize::from),
    );
    let mut spare: Vec<T> = Vec::with_capacity(len);
    let mut counts: Vec<u32> = Vec::with_capacity(stretches * radix::DIGITS);
    let varying = AtomicU64::new(0);
    let mut pass: Pass<T> = Pass {
        from: numbers.as_mut_ptr(),
        to: spare.as_mut_ptr(),
        len,
        stretches,
        shift: 0,
        counts: counts.as_mut_ptr(),
        varying: &raw const varying,
    };
    let home: *mut T = pass.from;
    let mut shifts = (lowest_bit..8 * size_of::<T>() as u32).step_by(8);
    let is_sorted: bool = shifts.all(|shift| {
        let is_needed = || (varying.load(Relaxed) >> shift) as u8 != 0;
        pass.shift = shift;
        if shift != lowest_bit && !is_needed() {
            return true;
        }
        // SAFETY: the shape is the one that the steps are written for, and counting comes first.
        unsafe {
            if !run(stretches, radix::LANES, move |lane, share| {
                { pass }.count(lane, share.index)
            }) {
                return false;
            } else if !is_needed() {
                return true;
            } else if !run(stretches, radix::LANES, move |lane, share| {
                { pass }.scatter(lane, share.index)
            }) {
                return false;
            }
        }
        mem::swap(&mut pass.from, &mut pass.to);
        true
    });
    if pass.from != home {
        // SAFETY: `from` holds every number.
        unsafe { ptr::copy_nonoverlapping(pass.from, home, len) };
    }
    is_sorted
}

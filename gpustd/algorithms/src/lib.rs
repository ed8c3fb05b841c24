//! The kernels that sort, scan, reduce and filter a `Buffer`. `gpustd/src/host/algorithms.rs` launches them
//! by name, with the shapes and the buffers that they need.
#![no_std]

mod number;

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use gpustd::__private::blocks::chain::Link;
use gpustd::__private::blocks::radix::Pass;
use gpustd::__private::blocks::{Operation, WARP, from_first_lane, scan, select};
use gpustd::device::{Lane, Shared, shared};
use number::Number;

macro_rules! kernel {
    ($name:expr, |$lane:ident $(, $argument:ident: $type:ty)*| $body:expr) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "gpu-kernel" fn entry($($argument: $type),*) {
                // SAFETY: this is a lane, and the host keeps the body's conditions.
                unsafe {
                    let $lane: Lane = Lane::new();
                    $body
                }
            }
        };
    };
}

/// The block's place in a chain. CUDA does not promise that blocks start in order, so they draw their tiles.
#[inline(always)]
unsafe fn draw(lane: Lane, words: *mut u64, len: usize) -> Link {
    // SAFETY: the first word is the count, and the others are the chain's.
    let (taken, words) = unsafe { (AtomicU64::from_ptr(words), words.add(1)) };
    let tile: usize = from_first_lane(lane, || taken.fetch_add(1, Relaxed) as usize);
    Link { words, len, tile }
}

/// Writes, for each block, the combination of its share of the values below `len`.
#[inline(always)]
unsafe fn reduce<T: Number>(
    lane: Lane,
    len: usize,
    value: impl Fn(usize) -> T,
    operation: Operation,
    totals: *mut T,
) {
    /// The loads that a lane has under way.
    const AHEAD: usize = 8;

    let (neutral, step): (T, usize) = (T::neutral(operation), lane.count());
    let combine = |left: T, right: T| left.combine(right, operation);
    let (mut total, mut index): (T, usize) = (neutral, lane.index());
    while index + (AHEAD - 1) * step < len {
        let values: [T; AHEAD] = core::array::from_fn(|ahead| value(index + ahead * step));
        total = values.into_iter().fold(total, combine);
        index += AHEAD * step;
    }
    while index < len {
        total = combine(total, value(index));
        index += step;
    }
    for mask in [1, 2, 4, 8, 16] {
        total = combine(total, lane.shuffle_xor(total, mask));
    }
    let (warps, own): (Shared<u64>, usize) = (shared!(lane, [u64; WARP]), lane.index_in_block());
    if own.is_multiple_of(WARP) {
        warps.set(own / WARP % WARP, total.into_bits());
    }
    lane.sync_block();
    if own == 0 {
        let warps = (0..lane.block_len() / WARP).map(|warp| T::from_bits(warps.get(warp % WARP)));
        // SAFETY: the caller passes a place for each block.
        unsafe {
            totals
                .add(lane.block_index())
                .write(warps.fold(neutral, combine))
        };
    }
}

macro_rules! radix_step {
    ($step:ident, $type:ident) => {
        kernel!(
            concat!(stringify!($step), "_", stringify!($type)),
            |lane,
             from: *mut $type,
             to: *mut $type,
             len: usize,
             shift: u32,
             counts: *mut u32,
             varying: *const AtomicU64| {
                let stretches: usize = lane.grid_dim().x as usize;
                Pass {
                    from,
                    to,
                    len,
                    stretches,
                    shift,
                    counts,
                    varying,
                }
                .$step(lane, lane.block_index())
            }
        );
    };
}

macro_rules! numbers {
    ($($type:ident)*) => {$(
        radix_step!(count, $type);
        radix_step!(scatter, $type);

        kernel!(
            concat!("scan_", stringify!($type)),
            |lane, items: *mut $type, len: usize, operation: Operation, words: *mut u64| {
                let combine = |left: &$type, right: &$type| left.combine(*right, operation);
                scan::tile(lane, draw(lane, words, len), items, false, &combine)
            }
        );

        kernel!(
            concat!("reduce_", stringify!($type)),
            |lane, items: *const $type, len: usize, operation: Operation, totals: *mut $type| {
                reduce(lane, len, |index| items.add(index).read(), operation, totals)
            }
        );
    )*};
}

numbers!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);

kernel!("count_marks", |lane,
                        marks: *const bool,
                        len: usize,
                        totals: *mut u64| {
    reduce(
        lane,
        len,
        |index| marks.add(index).read().into(),
        Operation::Sum,
        totals,
    )
});

/// An item is `size` of these words, of which some may be padding.
macro_rules! filters {
    ($($word:ident)*) => {$(
        kernel!(
            concat!("filter_", stringify!($word)),
            |lane, from: *const $word, marks: *const bool, len: usize, size: usize, to: *mut $word, words: *mut u64| {
                let take = |index: usize| marks.add(index).read().then_some(index);
                let put = |place: usize, index: usize| {
                    for word in 0..size {
                        to.add(place * size + word).copy_from_nonoverlapping(from.add(index * size + word), 1);
                    }
                };
                select::tile(lane, draw(lane, words, len), take, put);
            }
        );
    )*};
}

filters!(u8 u16 u32 u64);

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap only stops the device.
    unsafe { core::arch::nvptx::trap() }
}

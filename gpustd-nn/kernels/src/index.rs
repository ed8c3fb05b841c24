//! Picking by indices, and adding up the gradients of what was picked.
//!
//! Atomic additions would come in another order in each run. So the indices are sorted, and each row of the gradient adds
//! up its own.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use gpustd::DeviceCopy;
use gpustd::device::{Chunks, Disjoint, Lane};
use half::{bf16, f16};

use crate::run::{RUN, Run, load_or, produce, split, zip};
use crate::scalar::{Real, Scalar, Wide};

/// The source is `[outer, len, inner]`.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Axis {
    pub len: u32,
    pub inner: u32,
}

#[inline(always)]
fn checked(index: i64, len: u32) -> usize {
    assert!(
        (index as u64) < len.into(),
        "an index is {index}, and its axis has {len} elements"
    );
    index as usize
}

/// The output is `[outer, indices, inner]`.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>, <i64>, <u8>))]
pub fn select<T: Scalar>(axis: Axis, values: &[T], indices: &[i64], mut out: Chunks<T>) {
    produce(&mut out, |first, count| {
        let (row, column): (u32, u32) = split(first, axis.inner);
        let (outer, place): (u32, u32) = split(row, indices.len() as u32);
        let row: usize =
            outer as usize * axis.len as usize + checked(indices[place as usize], axis.len);
        load_or(
            values,
            row * axis.inner as usize + column as usize,
            count,
            Wide::ZERO,
        )
    });
}

/// Turns `[outer, picks, inner]` indices along the axis into indices among all the source's elements.
#[gpustd::kernel]
pub fn flatten_indices(axis: Axis, picks: u32, indices: &[i64], mut out: Disjoint<i64>) {
    for (place, flat) in out.iter_mut() {
        let (row, column): (u32, u32) = split(place as u32, axis.inner);
        let row: usize =
            split(row, picks).0 as usize * axis.len as usize + checked(indices[place], axis.len);
        *flat = (row * axis.inner as usize + column as usize) as i64;
    }
}

/// A *key* has a number below 2^31 in its high half, and that number's place in its low half. So no two are equal.
#[gpustd::kernel]
pub fn make_keys(numbers: &[i64], mut out: Disjoint<i64>) {
    for (place, key) in out.iter_mut() {
        *key = numbers[place] << 32 | place as i64;
    }
}

#[gpustd::kernel]
pub fn places_of_keys(keys: &[i64], mut out: Disjoint<i64>) {
    for (index, place) in out.iter_mut() {
        *place = (keys[index] as u32).into();
    }
}

/// The sorted runs that one launch of `merge` joins.
pub const MERGED: usize = 8;

/// Merges sorted runs of `len` keys. A key's new place is the number of smaller ones.
#[gpustd::kernel]
pub fn merge(lane: Lane, len: usize, keys: &[i64], out: &[AtomicI64]) {
    if let Some(&key) = keys.get(lane.index()) {
        let start: usize = lane.index() & !(MERGED * len - 1);
        let mut place: usize = start;
        for run in 0..MERGED {
            let run: &[i64] = keys.get(start + run * len..).unwrap_or_default();
            place += run[..len.min(run.len())].partition_point(|&other| other < key);
        }
        out[place].store(key, Relaxed);
    }
}

/// The gradient of `select`'s source, from the sorted keys of its indices.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn select_back<T: Real>(axis: Axis, gradients: &[T], keys: &[i64], mut out: Chunks<f32>) {
    produce(&mut out, |first, count| {
        let (row, column): (u32, u32) = split(first, axis.inner);
        let (outer, index): (u32, u32) = split(row, axis.len);
        let mut next: usize = keys.partition_point(|&key| key >> 32 < index.into());
        let mut total: Run<f32> = [0.0; RUN];
        while let Some(&key) = keys.get(next)
            && key >> 32 == index.into()
        {
            let row: usize = outer as usize * keys.len() + key as u32 as usize;
            let more: Run<f32> = load_or(
                gradients,
                row * axis.inner as usize + column as usize,
                count,
                0.0,
            );
            (total, next) = (zip(total, more, f32::plus), next + 1);
        }
        total
    });
}

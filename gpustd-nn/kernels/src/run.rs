//! A lane works on a *run* of eight elements. Most kernels wait for memory, which gives its full speed only to lanes that
//! ask for 16 bytes at once.

use gpustd::device::Chunks;

use crate::scalar::{Scalar, Wide};

pub const RUN: usize = 8;

pub type Run<W> = [W; RUN];

/// Only for elements of two bytes or more, with which it has no padding.
#[repr(C, align(16))]
pub(crate) struct Aligned<T>(pub Run<T>);

#[inline(always)]
fn is_whole<T>(start: *const T, len: usize) -> bool {
    size_of::<T>() > 1 && len >= RUN && start.addr().is_multiple_of(16)
}

/// Unrolled, so that the run stays in registers.
#[inline(always)]
pub fn each<W>(mut make: impl FnMut(usize) -> W) -> Run<W> {
    [
        make(0),
        make(1),
        make(2),
        make(3),
        make(4),
        make(5),
        make(6),
        make(7),
    ]
}

/// Up to `count` elements from `first` on, and then `rest`.
#[inline(always)]
pub fn load_or<T: Scalar>(values: &[T], first: usize, count: usize, rest: T::Wide) -> Run<T::Wide> {
    let count: usize = count.min(values.len().saturating_sub(first));
    let start: *const T = values.as_ptr().wrapping_add(first);
    if is_whole(start, count) {
        // SAFETY: there are that many elements, and they are aligned.
        let Aligned(run) = unsafe { start.cast::<Aligned<T>>().read() };
        return each(|place| run[place].widen());
    }
    each(|place| {
        if place < count {
            // SAFETY: that many elements exist.
            unsafe { start.add(place).read() }.widen()
        } else {
            rest
        }
    })
}

/// The elements from `first` on, with zeros beyond the end.
#[inline(always)]
pub fn load<T: Scalar>(values: &[T], first: usize) -> Run<T::Wide> {
    load_or(values, first, RUN, Wide::ZERO)
}

/// `count` elements that are `stride` apart.
#[inline(always)]
pub fn load_apart<T: Scalar>(
    values: &[T],
    first: usize,
    stride: usize,
    count: usize,
) -> Run<T::Wide> {
    let get = |index: usize| values.get(index).map_or(Wide::ZERO, |value| value.widen());
    match stride {
        _ if values.is_empty() => [Wide::ZERO; RUN],
        0 => [get(first); RUN],
        1 => load_or(values, first, count, Wide::ZERO),
        _ => each(|place| get(first.wrapping_add(place.wrapping_mul(stride)))),
    }
}

#[inline(always)]
pub(crate) fn narrow<T: Scalar>(run: Run<T::Wide>) -> Run<T> {
    let pair = |first: usize| T::narrow_pair([run[first], run[first + 1]]);
    let ([a, b], [c, d], [e, f], [g, h]) = (pair(0), pair(2), pair(4), pair(6));
    [a, b, c, d, e, f, g, h]
}

/// Writes as much of the run as fits.
#[inline(always)]
pub fn store<T: Scalar>(out: &mut [T], run: Run<T::Wide>) {
    let run: Run<T> = narrow(run);
    if is_whole(out.as_ptr(), out.len()) {
        // SAFETY: there are that many elements, and they are aligned.
        return unsafe { out.as_mut_ptr().cast::<Aligned<T>>().write(Aligned(run)) };
    }
    each(|place| {
        match out.get_mut(place) {
            // LLVM would share a plain last store with the wide one above, and so cut that into four.
            // SAFETY: it is a reference.
            Some(last) if place == RUN - 1 => unsafe { std::ptr::write_volatile(last, run[place]) },
            Some(element) => *element = run[place],
            None => {}
        }
    });
}

/// Copies the run from `first` to a whole run, without converting it.
#[inline(always)]
pub fn copy<T: Scalar>(values: &[T], first: usize, out: &mut [T]) {
    let rest: &[T] = values.get(first..).unwrap_or_default();
    if is_whole(rest.as_ptr(), rest.len()) && is_whole(out.as_ptr(), out.len()) {
        // SAFETY: both have that many elements, and are aligned.
        unsafe {
            out.as_mut_ptr()
                .cast::<Aligned<T>>()
                .write(rest.as_ptr().cast::<Aligned<T>>().read())
        }
    } else {
        store(out, load(values, first));
    }
}

/// Sets the lane's chunk, if it has one, to what `make` gives for the chunk's first index and length.
#[inline(always)]
pub fn produce<T: Scalar>(out: &mut Chunks<'_, T>, make: impl FnOnce(u32, usize) -> Run<T::Wide>) {
    let range = out.range();
    if !range.is_empty() {
        store(out.get_mut(), make(range.start as u32, range.len()));
    }
}

/// What `combine` makes of each pair.
#[inline(always)]
pub fn zip<W: Copy>(left: Run<W>, right: Run<W>, combine: impl Fn(W, W) -> W) -> Run<W> {
    each(|place| combine(left[place], right[place]))
}

/// Combines the elements, as a tree.
#[inline(always)]
pub fn fold<W: Copy>([a, b, c, d, e, f, g, h]: Run<W>, combine: impl Fn(W, W) -> W) -> W {
    combine(
        combine(combine(a, b), combine(c, d)),
        combine(combine(e, f), combine(g, h)),
    )
}

#[inline(always)]
pub fn sum(run: Run<f32>) -> f32 {
    fold(run, |left, right| left + right)
}

/// The quotient and the remainder. A size of zero counts as one, so that the kernel has no panic to prepare for.
#[inline(always)]
pub fn split(index: u32, size: u32) -> (u32, u32) {
    let size: u32 = size.max(1);
    (index / size, index % size)
}

//! The things that can be run over.

use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};
use std::slice;
use std::vec::Vec;

/// Items by index. It is not nameable outside the crate, which seals the public traits.
pub trait Indexed: Sync {
    type Item;

    fn count(&self) -> usize;

    /// # Safety
    ///
    /// `index` is below the count, and is passed at most once.
    unsafe fn get(&self, index: usize) -> Self::Item;
}

/// Integer ranges, slices, [`chunks`] and [`lines`].
pub trait Items {
    /// What the closure receives.
    type Item;
    #[doc(hidden)]
    type Indexed: Indexed<Item = Self::Item>;
    #[doc(hidden)]
    fn into_indexed(self) -> Self::Indexed;
}

/// Mutable slices and [`chunks_mut`].
pub trait ItemsMut {
    /// What the closure receives.
    type Item;
    #[doc(hidden)]
    type Indexed: Indexed<Item = Self::Item>;
    #[doc(hidden)]
    fn into_indexed(self) -> Self::Indexed;
}

/// Consecutive integers.
pub struct Counting<T> {
    first: T,
    count: usize,
}

/// One implementation for all integers, so that the type of `0..n` is inferred as in a `for` loop.
pub trait Integer: Copy + Sync + PartialOrd {
    /// None if the distance does not fit.
    fn distance(self, to: Self) -> Option<usize>;
    fn after(self, steps: usize) -> Self;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Integer for $integer {
            #[inline]
            fn distance(self, to: Self) -> Option<usize> {
                usize::try_from(self.abs_diff(to)).ok()
            }

            #[inline]
            fn after(self, steps: usize) -> Self {
                self.wrapping_add(steps as Self)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

const TOO_LONG: &str = "the range has more than usize::MAX items";

impl<T: Integer> Indexed for Counting<T> {
    type Item = T;

    #[inline]
    fn count(&self) -> usize {
        self.count
    }

    #[inline]
    unsafe fn get(&self, index: usize) -> T {
        self.first.after(index)
    }
}

impl<T: Integer> Items for Range<T> {
    type Item = T;
    type Indexed = Counting<T>;

    #[inline]
    fn into_indexed(self) -> Counting<T> {
        Counting {
            first: self.start,
            count: if self.is_empty() {
                0
            } else {
                self.start.distance(self.end).expect(TOO_LONG)
            },
        }
    }
}

impl<T: Integer> Items for RangeInclusive<T> {
    type Item = T;
    type Indexed = Counting<T>;

    #[inline]
    fn into_indexed(self) -> Counting<T> {
        let count = || self.start().distance(*self.end())?.checked_add(1);
        Counting {
            first: *self.start(),
            count: if self.is_empty() {
                0
            } else {
                count().expect(TOO_LONG)
            },
        }
    }
}

impl<'a, T: Sync> Indexed for &'a [T] {
    type Item = &'a T;

    #[inline]
    fn count(&self) -> usize {
        self.len()
    }

    #[inline]
    unsafe fn get(&self, index: usize) -> &'a T {
        // SAFETY: the caller's promise.
        unsafe { self.get_unchecked(index) }
    }
}

/// The start of an array whose elements are each used by one lane.
pub struct Places<T>(*mut T);

// SAFETY: each element is handed to one lane, so sharing this only sends elements.
unsafe impl<T: Send> Sync for Places<T> {}

impl<T> Places<T> {
    #[inline]
    pub fn new(start: *mut T) -> Self {
        Self(start)
    }

    /// # Safety
    ///
    /// `index` is within the array.
    #[inline]
    pub unsafe fn at(&self, index: usize) -> *mut T {
        // SAFETY: the caller's promise.
        unsafe { self.0.add(index) }
    }
}

/// A mutable slice, lent out by element.
pub struct Elements<'a, T> {
    places: Places<T>,
    length: usize,
    /// Invariant in `T`, as the slice is, but leaving `Sync` to `places`.
    borrow: PhantomData<fn(T) -> &'a mut T>,
}

impl<'a, T> Elements<'a, T> {
    #[inline]
    fn new(slice: &'a mut [T]) -> Self {
        Self {
            length: slice.len(),
            places: Places::new(slice.as_mut_ptr()),
            borrow: PhantomData,
        }
    }
}

impl<'a, T: Send> Indexed for Elements<'a, T> {
    type Item = &'a mut T;

    #[inline]
    fn count(&self) -> usize {
        self.length
    }

    #[inline]
    unsafe fn get(&self, index: usize) -> &'a mut T {
        // SAFETY: the element is in the slice, and is lent out once.
        unsafe { &mut *self.places.at(index) }
    }
}

macro_rules! slices {
    ($([$($parameter:tt)*] $slice:ty),*) => {$(
        impl<'a, T: Sync, $($parameter)*> Items for &'a $slice {
            type Item = &'a T;
            type Indexed = &'a [T];

            #[inline]
            fn into_indexed(self) -> &'a [T] {
                self
            }
        }

        impl<'a, T: Send, $($parameter)*> ItemsMut for &'a mut $slice {
            type Item = &'a mut T;
            type Indexed = Elements<'a, T>;

            #[inline]
            fn into_indexed(self) -> Elements<'a, T> {
                Elements::new(self)
            }
        }
    )*};
}

slices!([] [T], [] Vec<T>, [const N: usize] [T; N]);

/// See [`chunks`].
pub struct Chunks<'a, T> {
    slice: &'a [T],
    size: usize,
}

/// See [`chunks_mut`].
pub struct ChunksMut<'a, T> {
    elements: Elements<'a, T>,
    size: usize,
}

/// Runs of `size` elements, the last of which may be shorter.
///
/// # Panics
///
/// If `size` is zero.
#[track_caller]
pub fn chunks<T>(slice: &[T], size: usize) -> Chunks<'_, T> {
    assert!(size != 0, "chunk size must be non-zero");
    Chunks { slice, size }
}

/// As [`chunks`], for [`for_each_mut`](super::for_each_mut).
///
/// # Panics
///
/// If `size` is zero.
#[track_caller]
pub fn chunks_mut<T>(slice: &mut [T], size: usize) -> ChunksMut<'_, T> {
    assert!(size != 0, "chunk size must be non-zero");
    ChunksMut {
        elements: Elements::new(slice),
        size,
    }
}

impl<'a, T: Sync> Indexed for Chunks<'a, T> {
    type Item = &'a [T];

    #[inline]
    fn count(&self) -> usize {
        self.slice.len().div_ceil(self.size)
    }

    #[inline]
    unsafe fn get(&self, index: usize) -> &'a [T] {
        // SAFETY: the chunk starts within the slice.
        let rest = unsafe { self.slice.get_unchecked(index * self.size..) };
        &rest[..self.size.min(rest.len())]
    }
}

impl<'a, T: Send> Indexed for ChunksMut<'a, T> {
    type Item = &'a mut [T];

    #[inline]
    fn count(&self) -> usize {
        self.elements.length.div_ceil(self.size)
    }

    #[inline]
    unsafe fn get(&self, index: usize) -> &'a mut [T] {
        let start = index * self.size;
        // SAFETY: the chunk is in the slice, overlaps no other, and is lent out once.
        unsafe {
            slice::from_raw_parts_mut(
                self.elements.places.at(start),
                self.size.min(self.elements.length - start),
            )
        }
    }
}

impl<'a, T: Sync> Items for Chunks<'a, T> {
    type Item = &'a [T];
    type Indexed = Self;

    #[inline]
    fn into_indexed(self) -> Self {
        self
    }
}

impl<'a, T: Send> ItemsMut for ChunksMut<'a, T> {
    type Item = &'a mut [T];
    type Indexed = Self;

    #[inline]
    fn into_indexed(self) -> Self {
        self
    }
}

/// See [`lines`].
pub struct Lines<'a>(Vec<&'a str>);

/// The lines of a text, as `str::lines` gives them. On a device, all lanes look for their ends.
///
/// ```
/// use gpustd::par;
///
/// assert_eq!(par::map(par::lines("one\r\nthree\n"), str::len), [3, 5]);
/// ```
pub fn lines(text: &str) -> Lines<'_> {
    Lines(text.lines().collect())
}

impl<'a> Indexed for Lines<'a> {
    type Item = &'a str;

    #[inline]
    fn count(&self) -> usize {
        self.0.len()
    }

    #[inline]
    unsafe fn get(&self, index: usize) -> &'a str {
        // SAFETY: the caller's promise.
        unsafe { self.0.get_unchecked(index) }
    }
}

impl<'a> Items for Lines<'a> {
    type Item = &'a str;
    type Indexed = Self;

    #[inline]
    fn into_indexed(self) -> Self {
        self
    }
}

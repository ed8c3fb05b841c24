//! The left factor of a product, which lies in shared memory or in registers.

use core::marker::PhantomData;

use super::crew::address;
use super::layout::{BAND, Held, corner, lane, unrolled};
use super::{Number, Operand};
use crate::device::arch::exactly;
use crate::device::{primitive, ptx};

/// `R` by `K` numbers. The methods need every lane of the warp, and take the first row of a band.
pub trait Left<T: Number, const R: usize, const K: usize>: Copy {
    /// Whether `wgmma` can read it, if it holds `f32`.
    const SUITS_TF32: bool;

    /// Starts a `wgmma` of its columns from `depth`.
    unsafe fn start<const C: usize, const B: bool>(
        &self,
        sums: &mut [f32],
        at: (usize, usize),
        right: u64,
        adds: bool,
    );

    /// What `mma` takes for its 16 columns of halves from `depth`.
    unsafe fn fragment(&self, band: usize, depth: usize) -> [u32; 4];

    /// The factors in the lane's two rows. The warp's lanes ask for columns of the same eight.
    unsafe fn pair(&self, band: usize, depth: u32) -> [f32; 2];
}

impl<T: Number, const R: usize, const K: usize, const A: bool> Left<T, R, K>
    for Operand<'_, T, R, K, A>
{
    const SUITS_TF32: bool = !A;

    #[inline(always)]
    unsafe fn start<const C: usize, const B: bool>(
        &self,
        sums: &mut [f32],
        (band, depth): (usize, usize),
        right: u64,
        adds: bool,
    ) {
        let left: u64 = self.descriptor(lane::<R>() / 128 * 64, band, depth);
        // SAFETY: the caller's promise.
        unsafe { ptx::wgmma::<T, C, A, B>(sums, left, right, adds) }
    }

    #[inline(always)]
    unsafe fn fragment(&self, band: usize, depth: usize) -> [u32; 4] {
        let (top, lane): (u32, u32) = (band as u32 + lane::<R>() / 32 * 16, lane::<R>());
        // SAFETY: the caller's promise.
        unsafe { ptx::load_matrices(address(self.quarters_row(top, depth as u32, lane)), A) }
    }

    #[inline(always)]
    unsafe fn pair(&self, band: usize, depth: u32) -> [f32; 2] {
        let row: u32 = corner::<R>().0 + band as u32;
        // SAFETY: it has those elements.
        unsafe {
            [
                self.get(row, depth).factor(),
                self.get(row + 8, depth).factor(),
            ]
        }
    }
}

/// A tile's sums, which count as rounded to `T`. They lie in the lanes as the tensor cores want a left factor.
#[derive(Clone, Copy)]
pub struct Rounded<T, const K: usize> {
    sums: Held<K>,
    /// If `T` is a half, the first quarter has the sums in pairs.
    words: [[u32; K]; 2],
    number: PhantomData<T>,
}

impl<T: Number, const K: usize> Rounded<T, K> {
    #[inline(always)]
    pub fn new<const R: usize>(sums: Held<K>) -> Self {
        /// Without optimisation, `transmute_copy` checks an address, which takes the pair out of its register.
        #[repr(C)]
        union Bits<T: Copy> {
            pair: [T; 2],
            word: u32,
        }

        let mut words: [[u32; K]; 2] = [[0; K]; 2];
        unrolled::<R, BAND>(
            #[inline(always)]
            |band| {
                unrolled::<K, 8>(
                    #[inline(always)]
                    |left| {
                        unrolled::<2, 1>(
                            #[inline(always)]
                            |below| {
                                let index: usize = left / 4 + below;
                                let own: &[f32; K] = &sums[band / BAND];
                                let pair: [T; 2] =
                                    T::round_pair([own[2 * index], own[2 * index + 1]]);
                                // SAFETY: a pair has four bytes at least, and a pin does nothing.
                                words[band / BAND][index] = unsafe {
                                    let word: u32 = Bits { pair }.word;
                                    match size_of::<T>() == 2 && exactly::<90>() {
                                        true => ptx::pin_word(word),
                                        false => word,
                                    }
                                };
                            },
                        );
                    },
                );
            },
        );
        Self {
            sums,
            words,
            number: PhantomData,
        }
    }
}

impl<T: Number, const R: usize, const K: usize> Left<T, R, K> for Rounded<T, K> {
    const SUITS_TF32: bool = false;

    #[inline(always)]
    unsafe fn start<const C: usize, const B: bool>(
        &self,
        sums: &mut [f32],
        (band, depth): (usize, usize),
        right: u64,
        adds: bool,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { size_of::<T>() == 2 } {
                let left: [u32; 4] = Left::<T, R, K>::fragment(self, band, depth);
                ptx::wgmma_from_registers::<T, C, B>(sums, left, right, adds);
            }
        }
    }

    #[inline(always)]
    unsafe fn fragment(&self, band: usize, depth: usize) -> [u32; 4] {
        self.words[band / BAND].as_chunks().0[depth / 16]
    }

    #[inline(always)]
    unsafe fn pair(&self, band: usize, depth: u32) -> [f32; 2] {
        let mut quad: [f32; 4] = [0.0; 4];
        // An index that is no constant would take the sums out of their registers.
        unrolled::<K, 8>(
            #[inline(always)]
            |left| {
                let own: [f32; 4] = self.sums[band / BAND].as_chunks().0[left / 8];
                let is_wanted: bool = depth / 8 == left as u32 / 8;
                unrolled::<4, 1>(
                    #[inline(always)]
                    |index| quad[index] = if is_wanted { own[index] } else { quad[index] },
                );
            },
        );
        let owner: u32 = lane::<R>() % 32 / 4 * 4 + depth % 8 / 2;
        let take = |index: usize| {
            // SAFETY: the caller's promise.
            f32::from_bits(unsafe { primitive::shuffle(quad[index].to_bits(), owner) })
        };
        let (even, odd): ([f32; 2], [f32; 2]) = ([take(0), take(2)], [take(1), take(3)]);
        let [upper, lower] = T::round_pair(if depth.is_multiple_of(2) { even } else { odd });
        [upper.factor(), lower.factor()]
    }
}

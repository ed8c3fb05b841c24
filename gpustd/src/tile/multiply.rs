//! Three ways to multiply two operands.

use super::crew::address;
use super::layout::{BAND, Held, corner, lane, unrolled};
use super::left::Left;
use super::{Number, Operand};
use crate::device::arch::{at_least, exactly};
use crate::device::number::Format;
use crate::device::ptx;

/// `R` by `K` times `K` by `C`.
#[derive(Clone, Copy)]
pub struct Product<'a, L, T, const R: usize, const K: usize, const C: usize, const B: bool> {
    pub left: L,
    pub right: Operand<'a, T, K, C, B>,
}

/// The four sums that a lane has of the 8 columns from `left`.
#[inline(always)]
fn quad<const C: usize>(sums: &mut [f32; C], left: usize) -> &mut [f32; 4] {
    &mut sums.as_chunks_mut().0[left / 8]
}

impl<L: Left<T, R, K>, T: Number, const R: usize, const K: usize, const C: usize, const B: bool>
    Product<'_, L, T, R, K, C, B>
{
    const IS_TF32: bool = matches!(T::FORMAT, Format::Tf32);

    /// Whether `wgmma` does it. That reads `f32` only where the depth runs along the rows in memory.
    #[inline(always)]
    pub fn is_in_background(self) -> bool {
        (const { !Self::IS_TF32 || L::SUITS_TF32 && B }) && exactly::<90>()
    }

    /// # Safety
    ///
    /// Every lane of the block is here. Unless the product is in the background, none is under way on `sums`. Unless it
    /// `adds`, they are zeros.
    #[inline(always)]
    pub unsafe fn add_to(self, sums: &mut Held<C>, adds: bool) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_in_background() {
                self.by_warp_groups(sums, adds);
            } else if !at_least::<80>() {
                self.by_lanes(sums);
            } else if const { Self::IS_TF32 } {
                self.by_warps_in_tf32(sums);
            } else {
                self.by_warps(sums);
            }
        }
    }

    #[inline(always)]
    unsafe fn by_warp_groups(self, sums: &mut Held<C>, adds: bool) {
        // SAFETY: the caller's promise. The operands outlive the product, as whatever ends them waits for it.
        unsafe {
            ptx::fence_wgmma();
            unrolled::<K, 8>(
                #[inline(always)]
                |depth| {
                    if Self::IS_TF32 || depth.is_multiple_of(16) {
                        unrolled::<R, BAND>(
                            #[inline(always)]
                            |band| {
                                let right: u64 = self.right.descriptor(0, depth, 0);
                                let (sums, adds) = (&mut sums[band / BAND], adds || depth != 0);
                                match const { B } {
                                    true => self.left.start::<C, false>(
                                        sums,
                                        (band, depth),
                                        right,
                                        adds,
                                    ),
                                    false => {
                                        self.left.start::<C, true>(sums, (band, depth), right, adds)
                                    }
                                }
                            },
                        );
                    }
                },
            );
            ptx::commit_wgmma();
        }
    }

    #[inline(always)]
    unsafe fn by_warps(self, sums: &mut Held<C>) {
        let lane: u32 = lane::<R>();
        // SAFETY: the caller's promise, and the operands have those elements.
        unsafe {
            unrolled::<K, 16>(
                #[inline(always)]
                |depth| {
                    let mut lefts: [[u32; 4]; 2] = [[0; 4]; 2];
                    unrolled::<R, BAND>(
                        #[inline(always)]
                        |band| lefts[band / BAND] = self.left.fragment(band, depth),
                    );
                    unrolled::<C, 16>(
                        #[inline(always)]
                        |column| {
                            let row: u32 =
                                self.right.quarters_row(depth as u32, column as u32, lane);
                            let [first, second, third, fourth] =
                                ptx::load_matrices(address(row), !B);
                            unrolled::<R, BAND>(
                                #[inline(always)]
                                |band| {
                                    let (sums, left) = (&mut sums[band / BAND], lefts[band / BAND]);
                                    ptx::mma::<T>(quad(sums, column), left, [first, second]);
                                    ptx::mma::<T>(quad(sums, column + 8), left, [third, fourth]);
                                },
                            );
                        },
                    );
                },
            );
        }
    }

    #[inline(always)]
    unsafe fn by_warps_in_tf32(self, sums: &mut Held<C>) {
        let lane: u32 = lane::<R>();
        // SAFETY: as above.
        unsafe {
            let right = |depth: u32, column: u32| self.right.get(depth, column).factor().to_bits();
            for depth in (0..K as u32 / 8).map(|step| step * 8 + lane % 4) {
                unrolled::<R, BAND>(
                    #[inline(always)]
                    |band| {
                        let ([a, b], [c, d]) =
                            (self.left.pair(band, depth), self.left.pair(band, depth + 4));
                        let lefts: [u32; 4] = [a.to_bits(), b.to_bits(), c.to_bits(), d.to_bits()];
                        unrolled::<C, 8>(
                            #[inline(always)]
                            |first| {
                                let column: u32 = first as u32 + lane % 32 / 4;
                                let rights: [u32; 2] =
                                    [right(depth, column), right(depth + 4, column)];
                                ptx::mma::<T>(quad(&mut sums[band / BAND], first), lefts, rights);
                            },
                        );
                    },
                );
            }
        }
    }

    #[inline(always)]
    unsafe fn by_lanes(self, sums: &mut Held<C>) {
        let own: u32 = corner::<R>().1;
        for depth in 0..K as u32 {
            // SAFETY: the operands have those elements.
            unsafe {
                unrolled::<R, BAND>(
                    #[inline(always)]
                    |band| {
                        let [upper, lower]: [f32; 2] = self.left.pair(band, depth);
                        unrolled::<C, 8>(
                            #[inline(always)]
                            |first| {
                                let right = |next: u32| {
                                    self.right.get(depth, first as u32 + own + next).factor()
                                };
                                let (even, odd): (f32, f32) = (right(0), right(1));
                                let sums: &mut [f32; 4] = quad(&mut sums[band / BAND], first);
                                let [a, b, c, d] = *sums;
                                *sums = [
                                    a + upper * even,
                                    b + upper * odd,
                                    c + lower * even,
                                    d + lower * odd,
                                ];
                            },
                        );
                    },
                );
            }
        }
    }
}

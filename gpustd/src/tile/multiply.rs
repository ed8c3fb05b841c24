//! Three ways to multiply two operands.

use super::crew::address;
use super::layout::{BAND, Held, LINE, corner, lane, unrolled};
use super::{Number, Operand};
use crate::device::arch::{at_least, exactly};
use crate::device::number::Format;
use crate::device::ptx;

/// `R` by `K` times `K` by `C`.
#[derive(Clone, Copy)]
pub struct Product<
    'a,
    T,
    const R: usize,
    const K: usize,
    const C: usize,
    const A: bool,
    const B: bool,
> {
    pub left: Operand<'a, T, R, K, A>,
    pub right: Operand<'a, T, K, C, B>,
}

/// What `wgmma` takes for the part of an operand at `offset`, which has `lines` rows in memory.
#[inline(always)]
fn descriptor(offset: u32, lines: u32) -> u64 {
    const SWIZZLE: u64 = 1 << 62;

    let (to_next_panel, to_next_rows): (u64, u64) = (u64::from(lines * LINE), u64::from(8 * LINE));
    SWIZZLE
        | (to_next_rows / 16) << 32
        | (to_next_panel / 16) << 16
        | u64::from(address(offset) % (1 << 18) / 16)
}

/// The four sums that a lane has of the 8 columns from `left`.
#[inline(always)]
fn quad<const C: usize>(sums: &mut [f32; C], left: usize) -> &mut [f32; 4] {
    &mut sums.as_chunks_mut().0[left / 8]
}

impl<T: Number, const R: usize, const K: usize, const C: usize, const A: bool, const B: bool>
    Product<'_, T, R, K, C, A, B>
{
    const IS_TF32: bool = matches!(T::FORMAT, Format::Tf32);

    /// Whether `wgmma` does it. That reads `f32` only where the depth runs along the rows in memory.
    #[inline(always)]
    pub fn is_in_background(self) -> bool {
        (const { !Self::IS_TF32 || !A && B }) && exactly::<90>()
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
        let top: u32 = lane::<R>() / 128 * 64;
        let (left, right) = (self.left.offset(top, 0, 0), self.right.offset(0, 0, 0));
        let left_lines: u32 = Operand::<T, R, K, A>::LINES;
        let (left, right): (u64, u64) = (
            descriptor(left, left_lines),
            descriptor(right, Operand::<T, K, C, B>::LINES),
        );
        // SAFETY: these stand for offsets alone.
        let (lefts, rights) =
            unsafe { (Operand::<T, R, K, A>::new(0), Operand::<T, K, C, B>::new(0)) };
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
                                let left: u64 = left.wrapping_add(u64::from(
                                    lefts.offset(band as u32, depth as u32, 0) / 16,
                                ));
                                let right: u64 = right.wrapping_add(u64::from(
                                    rights.offset(depth as u32, 0, 0) / 16,
                                ));
                                let (sums, adds) = (&mut sums[band / BAND], adds || depth != 0);
                                match const { B } {
                                    true => ptx::wgmma::<T, C, A, false>(sums, left, right, adds),
                                    false => ptx::wgmma::<T, C, A, true>(sums, left, right, adds),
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
        // Each eight lanes name the rows of one quarter of 16 by 16 elements.
        let (top, below, odd, late) = (
            lane / 32 * 16,
            lane % 8,
            lane / 8 % 2 * 8,
            lane / 16 % 2 * 8,
        );
        // SAFETY: the caller's promise, and the operands have those elements.
        unsafe {
            unrolled::<K, 16>(
                #[inline(always)]
                |depth| {
                    let (depth, mut lefts): (u32, [[u32; 4]; 2]) = (depth as u32, [[0; 4]; 2]);
                    unrolled::<R, BAND>(
                        #[inline(always)]
                        |band| {
                            let row: u32 =
                                self.left
                                    .offset(band as u32 + top + odd, depth + late, below);
                            lefts[band / BAND] = ptx::load_matrices(address(row), A);
                        },
                    );
                    unrolled::<C, 16>(
                        #[inline(always)]
                        |column| {
                            let row: u32 =
                                self.right.offset(depth + odd, column as u32 + late, below);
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
        let (top, lane): (u32, u32) = (corner::<R>().0, lane::<R>());
        // SAFETY: as above.
        unsafe {
            let left = |row: u32, depth: u32| self.left.get(row, depth).factor().to_bits();
            let right = |depth: u32, column: u32| self.right.get(depth, column).factor().to_bits();
            for depth in (0..K as u32 / 8).map(|step| step * 8 + lane % 4) {
                unrolled::<R, BAND>(
                    #[inline(always)]
                    |band| {
                        let row: u32 = top + band as u32;
                        let lefts = [
                            left(row, depth),
                            left(row + 8, depth),
                            left(row, depth + 4),
                            left(row + 8, depth + 4),
                        ];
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
        let (top, own): (u32, u32) = corner::<R>();
        for depth in 0..K as u32 {
            // SAFETY: the operands have those elements.
            unsafe {
                unrolled::<R, BAND>(
                    #[inline(always)]
                    |band| {
                        let left =
                            |below: u32| self.left.get(top + band as u32 + below, depth).factor();
                        let (upper, lower): (f32, f32) = (left(0), left(8));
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

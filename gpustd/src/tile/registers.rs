//! A tile in the registers of a block's lanes.

use super::crew::Crew;
use super::layout::{BAND, Held, corner, unrolled};
use super::left::{Left, Rounded};
use super::multiply::Product;
use super::{Column, Number, Operand};
use crate::device::arch::exactly;
use crate::device::{primitive, ptx};

/// `R` by `C` numbers in registers, from [`Block::zeros`](super::Block::zeros) or [`product`](super::Block::product).
///
/// The closures of its methods run for all elements at once, so they are `Sync`.
#[must_use]
pub struct Tile<'a, const R: usize, const C: usize> {
    crew: &'a Crew,
    /// A product may still be writing these.
    held: Held<C>,
}

/// Calls `each` with the band and the index of each element that a lane has.
#[inline(always)]
fn elements<const R: usize, const C: usize>(mut each: impl FnMut(usize, usize)) {
    unrolled::<R, BAND>(
        #[inline(always)]
        |band| {
            unrolled::<C, 8>(
                #[inline(always)]
                |left| {
                    unrolled::<4, 1>(
                        #[inline(always)]
                        |index| each(band / BAND, left / 2 + index),
                    )
                },
            );
        },
    );
}

impl<'a, const R: usize, const C: usize> Tile<'a, R, C> {
    #[inline(always)]
    pub(super) fn zeros(crew: &'a Crew) -> Self {
        const {
            assert!(
                matches!((R, C), (64 | 128, 64 | 128 | 192 | 256) | (256, 64 | 128)),
                "a tile has 64 or 128 rows and 64, 128, 192 or 256 columns, or 256 rows and 64 or 128 columns"
            )
        };
        Self {
            crew,
            held: [[0.0; C]; 2],
        }
    }

    /// Adds the product of two operands, on the tensor cores.
    #[inline(always)]
    pub fn add_product<T: Number, const K: usize, const A: bool, const B: bool>(
        &mut self,
        left: Operand<'_, T, R, K, A>,
        right: Operand<'_, T, K, C, B>,
    ) {
        self.multiply(Product { left, right }, true);
    }

    /// The same, with a tile as the left factor. Its elements are rounded to `T`, and need no shared memory.
    #[inline(always)]
    pub fn add_tile_product<T: Number, const K: usize, const B: bool>(
        &mut self,
        left: &Tile<'_, R, K>,
        right: Operand<'_, T, K, C, B>,
    ) {
        let left: Rounded<T, K> = Rounded::new::<R>(left.settled());
        self.multiply(Product { left, right }, true);
        // The product keeps the left factor's registers until it ends, so the code after it would need more.
        self.crew.end_products();
    }

    /// Unless it `adds`, the tile holds zeros.
    #[inline(always)]
    pub(super) fn multiply<T: Number, const K: usize, const B: bool>(
        &mut self,
        product: Product<'_, impl Left<T, R, K>, T, R, K, C, B>,
        adds: bool,
    ) {
        self.crew.muster();
        self.crew.end_load();
        if product.is_in_background() {
            self.crew.has_new_product.set(true);
            // ptxas runs products one by one if anything sets their sums after the fence that they begin with.
            elements::<R, C>(
                #[inline(always)]
                |band, index| {
                    let sum: &mut f32 = &mut self.held[band][index];
                    // SAFETY: they do nothing. Unless the product adds, it sets the sums without reading them.
                    *sum = unsafe { if adds { ptx::pin(*sum) } else { ptx::unset() } };
                },
            );
        } else {
            self.held = self.settled();
        }
        // SAFETY: every lane is here, and the sums are read only through `settled`.
        unsafe { product.add_to(&mut self.held, adds) }
    }

    /// The lane's elements, once the products so far have ended.
    #[inline(always)]
    pub(super) fn settled(&self) -> Held<C> {
        let mut held: Held<C> = self.held;
        self.crew.end_products();
        if exactly::<90>() {
            elements::<R, C>(
                #[inline(always)]
                |band, index| {
                    // SAFETY: it does nothing.
                    held[band][index] = unsafe { ptx::pin(held[band][index]) };
                },
            );
        }
        held
    }

    /// A tile of what `new` makes of each element, its band and its index.
    #[inline(always)]
    fn with<F: Sync>(&self, closure: &F, new: impl Fn(f32, usize, usize) -> f32) -> Self {
        let mut held: Held<C> = self.settled();
        self.crew.admit(closure);
        elements::<R, C>(
            #[inline(always)]
            |band, index| held[band][index] = new(held[band][index], band, index),
        );
        Self {
            crew: self.crew,
            held,
        }
    }

    /// A tile of what `new` makes of each element.
    #[inline(always)]
    pub fn map(&self, new: impl Fn(f32) -> f32 + Sync) -> Self {
        self.with(
            &new,
            #[inline(always)]
            |value, _, _| new(value),
        )
    }

    /// The same, with the element's row and column in the tile.
    #[inline(always)]
    pub fn map_indexed(&self, new: impl Fn(f32, usize, usize) -> f32 + Sync) -> Self {
        let (top, left): (u32, u32) = corner::<R>();
        // Otherwise every element's column is worked out before a loop, and keeps a register all through it.
        // SAFETY: it only hides the number from the compiler.
        let left: u32 = unsafe { primitive::opaque(left) } & 6;
        self.with(
            &new,
            #[inline(always)]
            |value, band, index| {
                let row: usize = top as usize + band * BAND + index / 2 % 2 * 8;
                new(value, row, left as usize + index / 4 * 8 + index % 2)
            },
        )
    }

    /// The same, with the value that `column` has for the element's row.
    #[inline(always)]
    pub fn map_rows(&self, column: &Column<'_, R>, new: impl Fn(f32, f32) -> f32 + Sync) -> Self {
        self.with(
            &new,
            #[inline(always)]
            |value, band, index| new(value, column.held[band][index / 2 % 2]),
        )
    }

    /// The same, with the element that `other` has in that place.
    #[inline(always)]
    pub fn zip(&self, other: &Tile<'_, R, C>, new: impl Fn(f32, f32) -> f32 + Sync) -> Self {
        let others: Held<C> = other.settled();
        self.with(
            &new,
            #[inline(always)]
            |value, band, index| new(value, others[band][index]),
        )
    }

    /// The greatest element of each row. NaNs are left out.
    #[inline(always)]
    pub fn row_max(&self) -> Column<'a, R> {
        self.fold_rows(f32::max)
    }

    /// The sum of each row.
    #[inline(always)]
    pub fn row_sum(&self) -> Column<'a, R> {
        self.fold_rows(|left, right| left + right)
    }

    #[inline(always)]
    fn fold_rows(&self, combine: impl Fn(f32, f32) -> f32) -> Column<'a, R> {
        let (held, mut column) = (self.settled(), Column::filled(self.crew, 0.0));
        elements::<R, C>(
            #[inline(always)]
            |band, index| {
                // Neighbours come first, which halves the chain of steps that wait for each other.
                if index % 2 == 0 {
                    let total: &mut f32 = &mut column.held[band][index / 2 % 2];
                    let both: f32 = combine(held[band][index], held[band][index + 1]);
                    *total = if index < 4 {
                        both
                    } else {
                        combine(*total, both)
                    };
                }
            },
        );
        // Four neighbouring lanes share a row.
        column.each(
            #[inline(always)]
            |total, _, _| {
                let other = |total: f32, mask: u32| {
                    // SAFETY: this is a lane.
                    f32::from_bits(unsafe { primitive::shuffle_xor(total.to_bits(), mask) })
                };
                let half: f32 = combine(total, other(total, 1));
                combine(half, other(half, 2))
            },
        )
    }
}

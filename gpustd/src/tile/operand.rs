//! Tiles in shared memory, which products read.

use core::marker::PhantomData;

use super::crew::{Crew, address, shared};
use super::layout::{BAND, LINE, corner, offset, unrolled};
use super::{Number, Tile};

/// A tile of `R` by `C` in shared memory, which is a factor of a product. `FLIPPED` says that it was transposed.
#[derive(Clone, Copy)]
pub struct Operand<'a, T, const R: usize, const C: usize, const FLIPPED: bool = false> {
    start: u32,
    owner: PhantomData<(&'a Crew, T)>,
}

impl<'a, T: Number, const R: usize, const C: usize> Operand<'a, T, R, C> {
    /// Its transpose, which costs nothing.
    #[inline(always)]
    pub fn transposed(self) -> Operand<'a, T, C, R, true> {
        // SAFETY: it is the same tile.
        unsafe { Operand::new(self.start) }
    }
}

impl<T: Number, const R: usize, const C: usize, const FLIPPED: bool> Operand<'_, T, R, C, FLIPPED> {
    /// The rows that it has in memory.
    const LINES: u32 = if FLIPPED { C as u32 } else { R as u32 };

    /// # Safety
    ///
    /// The tile lies at that offset for as long as this lives, and every lane and tensor core can see it.
    #[inline(always)]
    pub(super) unsafe fn new(start: u32) -> Self {
        Self {
            start,
            owner: PhantomData,
        }
    }

    /// The offset of an element, or of the one that lies `below` rows further in memory.
    #[inline(always)]
    pub(super) fn offset(self, row: u32, column: u32, below: u32) -> u32 {
        let (line, place): (u32, u32) = if FLIPPED {
            (column, row)
        } else {
            (row, column)
        };
        self.start.wrapping_add(offset(
            Self::LINES,
            line + below,
            place * size_of::<T>() as u32,
        ))
    }

    /// The offset of the row that a lane names to `ldmatrix`, for 16 by 16 elements. Each eight lanes have a quarter.
    #[inline(always)]
    pub(super) fn quarters_row(self, row: u32, column: u32, lane: u32) -> u32 {
        self.offset(row + lane / 8 % 2 * 8, column + lane / 16 % 2 * 8, lane % 8)
    }

    /// What `wgmma` takes for the part from row `top + row` and `column`. Those two are constants, and cost one addition.
    #[inline(always)]
    pub(super) fn descriptor(self, top: u32, row: usize, column: usize) -> u64 {
        const SWIZZLE: u32 = 1 << 30;

        let (to_next_panel, to_next_rows): (u32, u32) = (Self::LINES * LINE, 8 * LINE);
        let first: u32 =
            (to_next_panel / 16) << 16 | (address(self.offset(top, 0, 0)) % (1 << 18) / 16);
        let further: u32 = Self { start: 0, ..self }.offset(row as u32, column as u32, 0) / 16;
        u64::from(SWIZZLE | (to_next_rows / 16)) << 32 | u64::from(first.wrapping_add(further))
    }

    /// # Safety
    ///
    /// It has that element.
    #[inline(always)]
    pub(super) unsafe fn get(self, row: u32, column: u32) -> T {
        // SAFETY: the caller's promise. A lane that has panicked may have left it unset.
        unsafe { T::__load(shared(self.offset(row, column, 0)).cast()) }
    }
}

/// Shared memory in which a [`Tile`] becomes an [`Operand`], from [`Block::room`](super::Block::room).
pub struct Room<'a, T, const R: usize, const C: usize> {
    pub(super) crew: &'a Crew,
    pub(super) start: u32,
    pub(super) number: PhantomData<T>,
}

impl<T: Number, const R: usize, const C: usize> Room<'_, T, R, C> {
    /// Rounds the tile's elements to `T`, and replaces what the room held.
    #[inline(always)]
    pub fn fill(&mut self, tile: &Tile<'_, R, C>) -> Operand<'_, T, R, C> {
        #[repr(C, align(4))]
        struct Both<T>([T; 2]);

        let (sums, (row, column)) = (tile.settled(), corner::<R>());
        // SAFETY: every lane writes it between the two meetings, after the products that read it have ended.
        let operand: Operand<'_, T, R, C> = unsafe { Operand::new(self.start) };
        self.crew.meet();
        unrolled::<R, BAND>(
            #[inline(always)]
            |band| {
                unrolled::<C, 8>(
                    #[inline(always)]
                    |left| {
                        for (below, index) in [(0, left / 2), (8, left / 2 + 2)] {
                            let own: &[f32; C] = &sums[band / BAND];
                            let place: u32 =
                                operand.offset(row + band as u32, column + left as u32, below);
                            let both = Both(T::round_pair([own[index], own[index + 1]]));
                            // SAFETY: they are this lane's elements.
                            unsafe { shared(place).cast::<Both<T>>().write(both) };
                        }
                    },
                );
            },
        );
        self.crew.publish();
        self.crew.meet();
        operand
    }
}

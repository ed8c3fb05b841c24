//! A number for each row of a tile.

use super::crew::Crew;
use super::layout::{BAND, unrolled};

/// A number for each of a tile's `R` rows, from [`Block::filled_column`](super::Block::filled_column),
/// [`Tile::row_max`](super::Tile::row_max) or [`row_sum`](super::Tile::row_sum).
#[derive(Clone, Copy)]
#[must_use]
pub struct Column<'a, const R: usize> {
    crew: &'a Crew,
    /// For each band, the lane's two rows.
    pub(super) held: [[f32; 2]; 2],
}

impl<'a, const R: usize> Column<'a, R> {
    #[inline(always)]
    pub(super) fn filled(crew: &'a Crew, value: f32) -> Self {
        Self {
            crew,
            held: [[value; 2]; 2],
        }
    }

    /// A column of what `new` makes of each number, its band and its index.
    #[inline(always)]
    pub(super) fn each(mut self, new: impl Fn(f32, usize, usize) -> f32) -> Self {
        unrolled::<R, BAND>(
            #[inline(always)]
            |band| {
                let (band, [first, second]) = (band / BAND, self.held[band / BAND]);
                self.held[band] = [new(first, band, 0), new(second, band, 1)];
            },
        );
        self
    }

    /// A column of what `new` makes of each number.
    #[inline(always)]
    pub fn map(&self, new: impl Fn(f32) -> f32 + Sync) -> Self {
        self.zip(
            self,
            #[inline(always)]
            |value, _| new(value),
        )
    }

    /// The same, with the number that `other` has for that row.
    #[inline(always)]
    pub fn zip(&self, other: &Column<'_, R>, new: impl Fn(f32, f32) -> f32 + Sync) -> Self {
        self.crew.end_products();
        self.crew.admit(&new);
        self.each(
            #[inline(always)]
            |value, band, index| new(value, other.held[band][index]),
        )
    }
}

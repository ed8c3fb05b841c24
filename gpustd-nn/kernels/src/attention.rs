//! Attention on the tensor cores, which never stores the scores. The method is that of Dao's FlashAttention-2.
//!
//! `packed` has a row for each token, with the queries of all heads, then the keys and then the values. A query's *level* is
//! the logarithm to base 2 of its softmax's denominator, and its *drift* is its result times the result's gradient. Both are
//! stored as `[head, token]`.

use std::ptr::with_exposed_provenance_mut;

use gpustd::DeviceCopy;
use gpustd::device::{AtomicF32, Lane, fast};
use gpustd::tile::{Block, Column, Matrix, Number, Tile};
use half::{bf16, f16};

use crate::halves::{fetch, own_runs, turns};
use crate::run::{RUN, split, sum, zip};
use crate::scalar::{Half, Wide};

/// The numbers in a query, a key or a value.
pub const HEAD: usize = 64;
/// The keys of a step. A sequence's length is a multiple of it.
pub const STEP: usize = 128;
const ROWS: usize = 64;
/// One over the root of `HEAD`.
const SCALE: f32 = 0.125;
const TO_POWER: f32 = SCALE * std::f32::consts::LOG2_E;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Sequences {
    pub tokens: u32,
    pub is_causal: bool,
}

/// # Safety
///
/// `levels` has a number for each row and head of the output.
#[gpustd::kernel(instances(<bf16>, <f16>))]
pub unsafe fn attend<T: Number>(
    sequences: Sequences,
    packed: Matrix<T>,
    levels: *mut f32,
    out: Block<T, ROWS, HEAD>,
) {
    let own: usize = split(out.row() as u32, sequences.tokens).1 as usize;
    let queries = out.load::<_, ROWS, HEAD>(packed, out.row(), out.column());
    let part = |part: usize| {
        packed.down::<STEP, HEAD>(out.row() - own, part * out.columns() + out.column())
    };
    let seen: usize = if sequences.is_causal {
        own + ROWS
    } else {
        sequences.tokens as usize
    };
    let mut sums: Tile<'_, ROWS, HEAD> = out.zeros();
    let (mut top, mut total) = (out.filled_column(f32::NEG_INFINITY), out.filled_column(0.0));
    out.for_each(
        part(1),
        part(2),
        seen.div_ceil(STEP),
        |step, keys, values| {
            let mut scores: Tile<'_, ROWS, STEP> = out.product(queries, keys.transposed());
            if sequences.is_causal && (step + 1) * STEP > own {
                let lead: i32 = own as i32 - (step * STEP) as i32;
                scores = scores.map_indexed(|score, row, column| {
                    if column as i32 - row as i32 > lead {
                        f32::NEG_INFINITY
                    } else {
                        score
                    }
                });
            }
            let higher = top.zip(&scores.row_max(), |top, score| top.max(score * TO_POWER));
            let weights = scores.map_rows(&higher, |score, top| {
                fast::exp2(score.mul_add(TO_POWER, -top))
            });
            let fade = top.zip(&higher, |top, higher| fast::exp2(top - higher));
            total = total
                .zip(&fade, f32::times)
                .zip(&weights.row_sum(), f32::plus);
            sums = sums.map_rows(&fade, f32::times);
            sums.add_tile_product(&weights, values);
            top = higher;
        },
    );
    let level: Column<'_, ROWS> = top.zip(&total, |top, total| top + fast::log2(total));
    let first: usize = levels
        .wrapping_add(out.column() / HEAD * out.rows() + out.row())
        .expose_provenance();
    let rows: usize = out.rows().saturating_sub(out.row());
    _ = sums
        .map_rows(&level, |_, level| level)
        .map_indexed(|level, row, column| {
            if column == 0 && row < rows {
                // SAFETY: the caller's promise, and one lane of one block has this element.
                unsafe {
                    with_exposed_provenance_mut::<f32>(first)
                        .add(row)
                        .write(level)
                };
            }
            level
        });
    out.store(&sums.map_rows(&total.map(fast::recip), f32::times));
}

/// The launch is that of `halves::own_runs`, so eight neighbouring lanes have a head of a token.
#[gpustd::kernel(instances(<bf16>, <f16>), max_lanes = 256)]
pub fn find_drifts<T: Half>(
    lane: Lane,
    heads: u32,
    results: &[T],
    gradients: &[T],
    out: &[AtomicF32],
) {
    const RUNS: u32 = (HEAD / RUN) as u32;

    let (own, rows) = (own_runs(lane), split(out.len() as u32, heads).0);
    let both = turns(|turn| (fetch(results, own[turn]), fetch(gradients, own[turn])));
    turns(
        #[inline(always)]
        |turn| {
            let mut drift: f32 = sum(zip(both[turn].0.widen(), both[turn].1.widen(), f32::times));
            for mask in [1, 2, 4] {
                drift += lane.shuffle_xor(drift, mask);
            }
            let (row, head): (u32, u32) = split(own[turn] / RUNS, heads);
            if own[turn].is_multiple_of(RUNS) && row < rows {
                out[(head * rows + row) as usize].store(drift);
            }
        },
    );
}

/// What the gradient of one head of one sequence is made from.
struct Head<'a, T> {
    packed: Matrix<T>,
    gradients: Matrix<T>,
    is_causal: bool,
    /// The sequence's first row, and the head's first column in `gradients`.
    top: usize,
    left: usize,
    /// For each `ROWS` tokens of the sequence.
    levels: &'a [[f32; ROWS]],
    drifts: &'a [[f32; ROWS]],
    /// Which of those the block has.
    own: usize,
}

impl<T: Number + Half> Head<'_, T> {
    #[inline(always)]
    fn column(&self, part: usize) -> usize {
        part * self.gradients.columns() + self.left
    }

    #[inline(always)]
    fn of_queries(&self, out: &Block<T, ROWS, HEAD>) {
        let queries = out.load::<_, ROWS, HEAD>(self.packed, out.row(), self.left);
        let gradients = out.load::<_, ROWS, HEAD>(self.gradients, out.row(), self.left);
        let to_column = |numbers: &[f32; ROWS]| {
            out.zeros::<HEAD>()
                .map_indexed(|_, row, _| numbers[row % ROWS])
                .row_max()
        };
        let (levels, drifts) = (
            to_column(&self.levels[self.own]),
            to_column(&self.drifts[self.own]),
        );
        let part = |part: usize| self.packed.down::<ROWS, HEAD>(self.top, self.column(part));
        let steps: usize = if self.is_causal {
            self.own + 1
        } else {
            self.levels.len()
        };
        let mut sums: Tile<'_, ROWS, HEAD> = out.zeros();
        out.for_each(part(1), part(2), steps, |step, keys, values| {
            let scores: Tile<'_, ROWS, ROWS> = out.product(queries, keys.transposed());
            let mut weights = scores.map_rows(&levels, |score, level| {
                fast::exp2(score.mul_add(TO_POWER, -level))
            });
            if self.is_causal && step == self.own {
                weights = weights
                    .map_indexed(|weight, query, key| if key > query { 0.0 } else { weight });
            }
            let pulls = out
                .product(gradients, values.transposed())
                .map_rows(&drifts, f32::minus);
            sums.add_tile_product(&weights.zip(&pulls, f32::times), keys);
        });
        out.store_with(&sums, |sum, _, _| sum * SCALE);
    }

    /// The scores are transposed here: a row is a key. It stores the keys' gradient, and gives the values'.
    #[inline(always)]
    fn of_keys_and_values<'b>(&self, out: &'b Block<T, ROWS, HEAD>) -> Tile<'b, ROWS, HEAD> {
        let keys = out.load::<_, ROWS, HEAD>(self.packed, out.row(), self.column(1));
        let values = out.load::<_, ROWS, HEAD>(self.packed, out.row(), self.column(2));
        let first: usize = if self.is_causal { self.own } else { 0 };
        let down =
            |matrix: Matrix<T>| matrix.down::<ROWS, HEAD>(self.top + first * ROWS, self.left);
        let steps: usize = self.levels.len().saturating_sub(first);
        let (mut of_keys, mut of_values) = (out.zeros::<HEAD>(), out.zeros::<HEAD>());
        out.for_each(
            down(self.packed),
            down(self.gradients),
            steps,
            |step, queries, gradients| {
                let (levels, drifts): (&[f32; ROWS], &[f32; ROWS]) =
                    (&self.levels[first + step], &self.drifts[first + step]);
                let scores: Tile<'_, ROWS, ROWS> = out.product(keys, queries.transposed());
                let mut weights = scores.map_indexed(|score, _, query| {
                    fast::exp2(score.mul_add(TO_POWER, -levels[query % ROWS]))
                });
                if self.is_causal && step == 0 {
                    weights = weights
                        .map_indexed(|weight, key, query| if key > query { 0.0 } else { weight });
                }
                of_values.add_tile_product(&weights, gradients);
                let pulls = out
                    .product(values, gradients.transposed())
                    .map_indexed(|pull, _, query| pull - drifts[query % ROWS]);
                of_keys.add_tile_product(&weights.zip(&pulls, f32::times), queries);
            },
        );
        out.store_with(&of_keys, |sum, _, _| sum * SCALE);
        of_values
    }
}

/// The gradient of `packed`. A block's column says whether it has queries, keys or values. The last two share their scores, so
/// a block of keys does the work of both.
///
/// # Safety
///
/// The output starts at `address`, and has the sizes of `packed`. Its sequences are whole.
#[gpustd::kernel(instances(<bf16>, <f16>), min_blocks = 3)]
pub unsafe fn attend_back<T: Number + Half>(
    sequences: Sequences,
    packed: Matrix<T>,
    gradients: Matrix<T>,
    levels: &[f32],
    drifts: &[f32],
    address: usize,
    out: Block<T, ROWS, HEAD>,
) {
    let (part, left): (u32, u32) = split(out.column() as u32, gradients.columns() as u32);
    let own: usize = split(out.row() as u32, sequences.tokens).1 as usize;
    let first: usize = left as usize / HEAD * out.rows() + out.row() - own;
    let tokens: usize = sequences.tokens as usize;
    let head = Head {
        packed,
        gradients,
        is_causal: sequences.is_causal,
        top: out.row() - own,
        left: left as usize,
        levels: levels[first..][..tokens].as_chunks().0,
        drifts: drifts[first..][..tokens].as_chunks().0,
        own: own / ROWS,
    };
    match part {
        0 => head.of_queries(&out),
        1 => {
            let pitch: usize = out.columns();
            let corner: usize = out.row() * pitch + head.column(2);
            _ = head
                .of_keys_and_values(&out)
                .map_indexed(|sum, row, column| {
                    // SAFETY: the caller's promise. The block that has this element leaves it alone.
                    unsafe {
                        with_exposed_provenance_mut::<T>(address)
                            .add(corner + row * pitch + column)
                            .write(T::narrow(sum))
                    };
                    sum
                });
        }
        _ => {}
    }
}

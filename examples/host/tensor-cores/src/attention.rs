//! Causal attention, with a softmax that is corrected as the keys go by.

use gpustd::device::fast;
use gpustd::tile::{Block, Matrix};
use half::bf16;

/// The numbers in a query, a key or a value.
pub const HEAD: usize = 64;
/// The queries of a block, and the keys of a step.
pub const ROWS: usize = 64;
const STEP: usize = 128;
/// Divides a score by the root of `HEAD`, and makes it a power of two.
const SCALE: f32 = std::f32::consts::LOG2_E / 8.0;

/// Each matrix has a row for each token, in sequences of `tokens`, which is a multiple of `ROWS`.
#[gpustd::kernel]
pub fn attend(
    queries: Matrix<bf16>,
    keys: Matrix<bf16>,
    values: Matrix<bf16>,
    tokens: u32,
    out: Block<bf16, ROWS, HEAD>,
) {
    assert!(
        tokens != 0 && tokens.is_multiple_of(ROWS as u32),
        "a sequence has {tokens} tokens"
    );
    let own: usize = (out.row() as u32 % tokens) as usize;
    let queries = out.load::<_, ROWS, HEAD>(queries, out.row(), 0);
    let keys = keys.down::<STEP, HEAD>(out.row() - own, 0);
    let values = values.down::<STEP, HEAD>(out.row() - own, 0);
    let mut sums = out.zeros();
    let (mut top, mut total) = (out.filled_column(f32::NEG_INFINITY), out.filled_column(0.0));
    out.for_each(
        keys,
        values,
        (own + ROWS).div_ceil(STEP),
        |step, keys, values| {
            let mut scores = out.product(queries, keys.transposed());
            if (step + 1) * STEP > own {
                let lead: i32 = own as i32 - (step * STEP) as i32;
                let is_later = |row: usize, column: usize| column as i32 - row as i32 > lead;
                scores = scores.map_indexed(|score, row, column| {
                    if is_later(row, column) {
                        f32::NEG_INFINITY
                    } else {
                        score
                    }
                });
            }
            let higher = top.zip(&scores.row_max(), |top, score| top.max(score * SCALE));
            let weights =
                scores.map_rows(&higher, |score, top| fast::exp2(score.mul_add(SCALE, -top)));
            let fade = top.zip(&higher, |top, higher| fast::exp2(top - higher));
            total = total
                .zip(&fade, |total, fade| total * fade)
                .zip(&weights.row_sum(), |total, more| total + more);
            sums = sums.map_rows(&fade, |sum, fade| sum * fade);
            sums.add_tile_product(&weights, values);
            top = higher;
        },
    );
    out.store(&sums.map_rows(&total.map(fast::recip), |sum, share| sum * share));
}

//! A layer of a neural network, and attention, on the tensor cores. The host checks both.

mod attention;

use attention::{HEAD, ROWS, attend};
use gpustd::host::{Buffer, Device, Result, Shape};
use gpustd::tile::{Block, Matrix};
use half::bf16;

/// `out = relu(x * weights + bias)`. It runs once for each tile of 128 by 256.
#[gpustd::kernel]
fn layer(x: Matrix<bf16>, weights: Matrix<bf16>, bias: &[f32], out: Block<bf16, 128, 256>) {
    assert_eq!(x.columns(), weights.rows());
    let rows = x.across::<128, 64>(out.row(), 0);
    let columns = weights.down::<64, 256>(0, out.column());
    let mut sums = out.zeros();
    out.for_each(rows, columns, x.columns().div_ceil(64), |_, x, weights| {
        sums.add_product(x, weights)
    });
    out.store_with(&sums, |sum, _, column| (sum + bias[column]).max(0.0));
}

/// Numbers from -1 to 1.
fn numbers(count: usize, seed: u32) -> Vec<bf16> {
    let number = |index: u32| {
        (index + seed)
            .wrapping_mul(0x9e37_79b9)
            .rotate_left(11)
            .wrapping_mul(0x85eb_ca6b)
            >> 24
    };
    (0..count as u32)
        .map(|index| bf16::from_f32(number(index) as f32 / 128.0 - 1.0))
        .collect()
}

/// The greatest difference from `expected(row, column)`, relative to one more than its size.
fn error(found: &[bf16], columns: usize, expected: impl Fn(usize, usize) -> f32) -> f32 {
    let errors = found.iter().enumerate().map(|(index, found)| {
        let expected: f32 = expected(index / columns, index % columns);
        (found.to_f32() - expected).abs() / (1.0 + expected.abs())
    });
    errors.max_by(f32::total_cmp).unwrap_or(0.0)
}

fn check_layer(device: Device) -> Result<f32> {
    let (rows, depth, columns): (usize, usize, usize) = (150, 200, 264);
    let (x, weights) = (numbers(rows * depth, 1), numbers(depth * columns, 1 << 20));
    let bias: Vec<f32> = (0..columns).map(|column| column as f32 / 100.0).collect();
    let mut out: Buffer<bf16> = Buffer::unfilled(device, rows * columns)?;
    layer::launch(
        Shape::tiles(),
        (&Buffer::from_slice(device, &x)?, rows, depth),
        (&Buffer::from_slice(device, &weights)?, depth, columns),
        &Buffer::from_slice(device, &bias)?,
        (&mut out, rows, columns),
    )
    .wait()?;
    Ok(error(&out.to_vec()?, columns, |row, column| {
        let term = |k: usize| x[row * depth + k].to_f32() * weights[k * columns + column].to_f32();
        ((0..depth).map(term).sum::<f32>() + bias[column]).max(0.0)
    }))
}

fn check_attention(device: Device) -> Result<f32> {
    let tokens: usize = 3 * ROWS;
    let rows: usize = 2 * tokens;
    let [queries, keys, values] = [1, 2, 3].map(|seed| numbers(rows * HEAD, seed << 20));
    let upload = |numbers: &[bf16]| Buffer::from_slice(device, numbers);
    let mut out: Buffer<bf16> = Buffer::unfilled(device, rows * HEAD)?;
    attend::launch(
        Shape::tiles(),
        (&upload(&queries)?, rows, HEAD),
        (&upload(&keys)?, rows, HEAD),
        (&upload(&values)?, rows, HEAD),
        tokens as u32,
        (&mut out, rows, HEAD),
    )
    .wait()?;
    let weigh = |row: usize| -> Vec<(usize, f32)> {
        let score = |key: usize| (0..HEAD).map(move |k| (row * HEAD + k, key * HEAD + k));
        let score = |key: usize| {
            score(key)
                .map(|(q, k)| queries[q].to_f32() * keys[k].to_f32())
                .sum::<f32>()
        };
        (row / tokens * tokens..=row)
            .map(|key| (key, (score(key) / 8.0).exp()))
            .collect()
    };
    let weights: Vec<Vec<(usize, f32)>> = (0..rows).map(weigh).collect();
    Ok(error(&out.to_vec()?, HEAD, |row, column| {
        let terms = weights[row]
            .iter()
            .map(|&(key, weight)| weight * values[key * HEAD + column].to_f32());
        terms.sum::<f32>() / weights[row].iter().map(|term| term.1).sum::<f32>()
    }))
}

fn main() -> Result<()> {
    let device = Device::get()?;
    let (layer, attention) = (check_layer(device)?, check_attention(device)?);
    println!(
        "tensor-cores: the layer is within {layer:.4} of the host's, and attention within {attention:.4}"
    );
    assert!(layer < 0.005 && attention < 0.005);
    Ok(())
}

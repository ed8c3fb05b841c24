//! Choosing the kernel for a matrix product, and how its work is cut up.

use gpustd::host::Shape;
use gpustd_nn_kernels::product::{self, Sizes};
use gpustd_nn_kernels::reduce::Reduction;
use gpustd_nn_kernels::tiles::{ROWS, STEP, Stack, multiply_tiles};

use crate::dtype::{DType, with_type};
use crate::error::Result;
use crate::layout::{Layout, check_shape, walk};
use crate::tensor::Tensor;

/// Those of an H100. With a constant, sums are cut up, and so rounded, in the same way on every device.
const MULTIPROCESSORS: usize = 132;
/// A product with fewer multiplications than this would leave a tile mostly empty, and uses the plain kernel.
const SMALL: usize = 1 << 17;

/// `[.., rows, depth]` times `[.., depth, columns]`. Both have one float type, and the same sizes in front.
struct Product<'a> {
    a: &'a Tensor,
    b: &'a Tensor,
    /// Contiguous `f32`s, or empty.
    bias: &'a Tensor,
    batch: usize,
    rows: usize,
    columns: usize,
    depth: usize,
    /// See `Stack::wrap`.
    wrap: usize,
}

/// Records nothing. The result has the factors' type, or `f32`.
pub fn multiply(a: &Tensor, b: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let (front, &[rows, depth]) = a.shape().split_last_chunk().expect("a factor is a matrix");
    let (batch, columns): (usize, usize) = (front.iter().product(), b.size(-1)?);
    let shape: Vec<usize> = [front, &[rows, columns]].concat();
    check_shape("matmul", &shape)?;
    let bias: &Tensor = &Tensor::f32_or_empty(bias)?;
    let product = Product {
        a,
        b,
        bias,
        batch,
        rows,
        columns,
        depth,
        wrap: 0,
    };
    // In a batch, a step of the depth must not reach into the next matrix.
    let suits_tiles: bool = batch == 1 || depth.is_multiple_of(STEP) && rows >= ROWS / 2;
    let is_large: bool = (batch * rows * columns).saturating_mul(depth) >= SMALL;
    let parts: Tensor = if a.dtype().is_half() && suits_tiles && is_large {
        product.on_tiles()
    } else {
        product.plainly()
    }?;
    let total: Tensor = if parts.shape()[1] == 1 {
        parts
    } else {
        parts.reduced(Reduction::Sum, &[false, true, false, false])?
    };
    total.narrow(2, 0, rows)?.reshape(&shape)
}

/// The product of half floats whose left factor has `rows`, each of which is several of `a`'s rows that lie `wrap` apart. Each of
/// those is filled with zeros to a multiple of `STEP`. `a` is contiguous.
pub fn multiply_wrapped(
    a: &Tensor,
    [rows, wrap]: [usize; 2],
    b: &Tensor,
    depth: usize,
    bias: Option<&Tensor>,
) -> Result<Tensor> {
    let (bias, columns): (&Tensor, usize) = (&Tensor::f32_or_empty(bias)?, b.size(-1)?);
    Product {
        a,
        b,
        bias,
        batch: 1,
        rows,
        columns,
        depth,
        wrap,
    }
    .on_tiles()
}

/// A factor as a row-major matrix in memory, and whether that is its transpose.
fn stored(factor: &Tensor, may_flip: bool) -> Result<(Tensor, bool)> {
    let (factor, flipped): (Tensor, Tensor) = (factor.detach(), factor.detach().t()?);
    if may_flip && !factor.layout.is_contiguous() && flipped.layout.is_contiguous() {
        Ok((flipped, true))
    } else {
        Ok((factor.contiguous()?, false))
    }
}

/// How many parts a sum of so many steps is best cut into, so that few tiles still fill the device.
fn parts_for(tiles: usize, steps: usize) -> usize {
    // Starting a block, storing its tile and adding that up take about as long as this many steps.
    const OVERHEAD: usize = 16;

    let time = |&parts: &usize| {
        (tiles * parts).div_ceil(MULTIPROCESSORS) * (steps.div_ceil(parts) + OVERHEAD)
    };
    (1..=4)
        .map(|waves| (waves * MULTIPROCESSORS / tiles).clamp(1, steps))
        .chain([1])
        .min_by_key(time)
        .unwrap_or(1)
}

/// Each way gives `[batch, parts, rows, columns]`, perhaps with more rows.
impl Product<'_> {
    fn plainly(&self) -> Result<Tensor> {
        let Self {
            a,
            b,
            bias,
            batch,
            rows,
            columns,
            depth,
            ..
        } = *self;
        let (side, front): (usize, usize) = (product::SIDE as usize, a.rank() - 2);
        let tiles: usize = batch * rows.div_ceil(side) * columns.div_ceil(side);
        let parts: usize = (2 * MULTIPROCESSORS / tiles.max(1)).min(depth / 256).max(1);
        let stride = |factor: &Tensor, axis: usize| factor.layout.strides[front + axis] as u32;
        let sizes = Sizes {
            rows: rows as u32,
            columns: columns as u32,
            depth: depth as u32,
            parts: parts as u32,
            part_depth: (depth.div_ceil(parts) as u32).next_multiple_of(product::STEP),
            strides: [[stride(a, 0), stride(a, 1)], [stride(b, 1), stride(b, 0)]],
        };
        let (grid, pairs) = (
            Shape::new((tiles * parts) as u32, product::LANES),
            walk(&[&a.layout, &b.layout], 0..front),
        );
        with_type!(float T = a.dtype() => Tensor::make::<f32>(Layout::new("matmul", &[batch, parts, rows, columns])?, |out| {
            product::multiply::<T>::launch(grid, sizes, pairs, &a.elements::<T>(), &b.elements::<T>(), &bias.elements::<f32>(), out)
        }))
    }

    fn on_tiles(&self) -> Result<Tensor> {
        let Self {
            bias,
            batch,
            rows,
            columns,
            depth,
            ..
        } = *self;
        let (b, is_b_flipped): (Tensor, bool) = stored(self.b, true)?;
        let (a, is_a_flipped): (Tensor, bool) = stored(self.a, !is_b_flipped && bias.is_empty())?;
        // A transposed left factor usually makes a weight's gradient: a long sum with few results.
        let may_cut: bool = is_a_flipped && batch == 1;
        let tiles = |width: usize| batch * rows.div_ceil(ROWS) * columns.div_ceil(width);
        let is_wide: bool = columns > 128 && (may_cut || tiles(256) > MULTIPROCESSORS / 2);
        let parts: usize = if may_cut {
            parts_for(tiles(if is_wide { 256 } else { 64 }), depth.div_ceil(STEP))
        } else {
            1
        };
        let steps: usize = depth.div_ceil(STEP).div_ceil(parts);
        let height: usize = if batch * parts == 1 {
            rows
        } else {
            rows.next_multiple_of(ROWS)
        };
        let shifts: [usize; 2] = if may_cut {
            [steps * STEP; 2]
        } else {
            [a.size(-2)?, b.size(-2)?]
        };
        let stack = Stack {
            rows: height as u32,
            steps: steps as u32,
            shifts: shifts.map(|shift| shift as u32),
            wrap: self.wrap as u32,
        };
        let layout: Layout = Layout::new("matmul", &[batch, parts, height, columns])?;
        let (a_width, b_width): (usize, usize) = (a.size(-1)?, b.size(-1)?);
        macro_rules! launch {
            ($result:ty, $width:literal, $a:literal, $b:literal) => {
                with_type!(half T = a.dtype() => Tensor::make::<$result>(layout, |out| {
                    multiply_tiles::<T, $result, $width, $a, $b>::launch(
                        Shape::tiles(),
                        stack,
                        (&a.elements::<T>(), a.len() / a_width, a_width),
                        (&b.elements::<T>(), b.len() / b_width, b_width),
                        &bias.elements::<f32>(),
                        (out, batch * parts * height, columns),
                    )
                }))
            };
        }
        match (is_wide, is_a_flipped, is_b_flipped) {
            (true, true, _) => launch!(f32, 256, true, false),
            (true, false, true) => launch!(T, 256, false, true),
            (true, false, false) => launch!(T, 256, false, false),
            (false, true, _) => launch!(f32, 64, true, false),
            (false, false, true) if columns > 64 && tiles(128) > MULTIPROCESSORS / 2 => {
                launch!(T, 128, false, true)
            }
            (false, false, true) => launch!(T, 64, false, true),
            (false, false, false) => launch!(T, 64, false, false),
        }
    }
}

impl Tensor {
    /// What a kernel takes for numbers that may be absent.
    pub(crate) fn f32_or_empty(numbers: Option<&Self>) -> Result<Self> {
        match numbers {
            Some(numbers) => numbers.detach().to_dtype(DType::F32)?.contiguous(),
            None => Self::zeros(&[0], DType::F32),
        }
    }
}

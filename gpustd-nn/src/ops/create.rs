//! Making tensors.

use std::ops::Range;

use gpustd_nn_kernels::generate::count;

use crate::dtype::{DType, Element, with_type};
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::tensor::Tensor;

/// The `f64`s within this hold every integer.
const EXACT: f64 = (1_u64 << 53) as f64;

/// Refuses a number that an integer type would change.
pub fn check_number(operation: &'static str, value: f64, dtype: DType) -> Result<()> {
    let range = if dtype == DType::U8 {
        0.0..=255.0
    } else {
        -EXACT..=EXACT
    };
    require!(
        dtype.is_float() || value.fract() == 0.0 && range.contains(&value),
        operation,
        "{value} is not a whole number within {range:?}, as {dtype} needs"
    );
    Ok(())
}

fn counted(
    operation: &'static str,
    shape: &[usize],
    start: f64,
    step: i64,
    dtype: DType,
) -> Result<Tensor> {
    check_number(operation, start, dtype)?;
    let layout: Layout = Layout::new(operation, shape)?;
    with_type!(any T = dtype => Tensor::make_runs::<T>(layout, 0, |grid, out| count::<T>::launch(grid, start, step, out)))
}

impl Tensor {
    /// A copy of `values`, which are in row-major order.
    pub fn from_slice<T: Element>(values: &[T], shape: &[usize]) -> Result<Self> {
        let layout: Layout = Layout::new("from_slice", shape)?;
        require!(
            layout.len() == values.len(),
            "from_slice",
            "{} values cannot have the shape {shape:?}",
            values.len()
        );
        let mut tensor: Self = Self::unfilled::<T>(layout)?;
        tensor.elements_mut().copy_from(values)?;
        Ok(tensor)
    }

    /// Every element is `value`.
    pub fn full(shape: &[usize], value: f64, dtype: DType) -> Result<Self> {
        counted("full", shape, value, 0, dtype)
    }

    /// Every element is 0.
    pub fn zeros(shape: &[usize], dtype: DType) -> Result<Self> {
        counted("zeros", shape, 0.0, 0, dtype)
    }

    /// Every element is 1.
    pub fn ones(shape: &[usize], dtype: DType) -> Result<Self> {
        counted("ones", shape, 1.0, 0, dtype)
    }

    /// The `i64`s of a range.
    pub fn arange(range: Range<i64>) -> Result<Self> {
        let len: u64 = if range.is_empty() {
            0
        } else {
            range.end.abs_diff(range.start)
        };
        counted("arange", &[len as usize], range.start as f64, 1, DType::I64)
    }
}

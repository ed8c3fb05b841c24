//! Sums, means and extremes along axes.

use gpustd::host::Shape;
use gpustd_nn_kernels::columns::{COLUMNS, LANES, MAX_PARTS, add_parts, sum_columns};
use gpustd_nn_kernels::map::Op;
use gpustd_nn_kernels::reduce::{Reduction, Stage, reduce};
use gpustd_nn_kernels::run::RUN;
use gpustd_nn_kernels::scalar::Scalar;

use super::map::{NONE, combine};
use crate::dtype::{DType, with_type};
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::tensor::Tensor;

/// The elements that a lane combines in one launch.
const SHARE: usize = 32;

/// From this many rows, a matrix has a kernel of its own.
const TALL: usize = 256;

/// The sums down the columns, as `[1, width]`. With a layer norm's input, means and gains, a second row has its weights' gradient.
pub fn column_sums(matrix: &Tensor, width: usize, norm: Option<[&Tensor; 3]>) -> Result<Tensor> {
    /// About as many as an H100 runs at once.
    const BLOCKS: usize = 528;

    let across: usize = width.div_ceil(COLUMNS);
    let parts: usize = (BLOCKS / across)
        .min(matrix.len() / width / TALL)
        .clamp(1, MAX_PARTS);
    let grid: Shape = Shape::new((across as u32, parts as u32), LANES as u32);
    let layout: Layout = Layout::new("sum", &[parts, 1 + usize::from(norm.is_some()), width])?;
    let none: Tensor = Tensor::f32_or_empty(None)?;
    let parts: Tensor = with_type!(half T = matrix.dtype() => Tensor::make::<f32>(layout, |out| {
        let (rows, width, none) = (matrix.elements::<T>(), width as u32, none.elements::<f32>());
        match norm {
            Some([values, means, gains]) => {
                sum_columns::<T, true>::launch(grid, width, &rows, &values.elements::<T>(), &means.elements::<f32>(), &gains.elements::<f32>(), out)
            }
            None => sum_columns::<T, false>::launch(grid, width, &rows, &rows, &none, &none, out),
        }
    }))?;
    Tensor::make::<f32>(Layout::new("sum", &parts.shape()[1..])?, |out| {
        add_parts::launch(Shape::cover(out.len(), 64), &parts.elements::<f32>(), out)
    })
}

/// Reduces the middle axis of a tensor without gaps that is taken as `[outer, len, inner]`.
fn reduce_middle(
    mut values: Tensor,
    reduction: Reduction,
    [outer, mut len, inner]: [usize; 3],
) -> Result<Tensor> {
    if reduction == Reduction::Sum
        && outer == 1
        && len >= TALL
        && inner >= COLUMNS
        && values.has_whole_runs(inner)
    {
        return column_sums(&values, inner, None);
    }
    loop {
        // A long row is taken as eight columns, so that lanes load runs.
        let columns: usize = if inner == 1 && len > SHARE * RUN && len.is_multiple_of(RUN) {
            RUN
        } else {
            1
        };
        let parts: usize = (len / columns).div_ceil(SHARE).max(1);
        let stage = Stage {
            len: (len / columns) as u32,
            parts: parts as u32,
            inner: (inner * columns) as u32,
        };
        let layout: Layout = Layout::new("reduce", &[outer, parts * columns, inner])?;
        values = with_type!(number T = values.dtype() => Tensor::make_runs(layout, inner * columns, |grid, out| {
            reduce::<T, <T as Scalar>::Wide>::launch(grid, reduction, stage, &values.elements::<T>(), out)
        }))?;
        len = parts * columns;
        if len == 1 {
            return Ok(values);
        }
    }
}

impl Tensor {
    /// Reduces the marked axes to size 1. The result is `f32` or `i64`, and is not recorded.
    pub(crate) fn reduced(&self, reduction: Reduction, is_reduced: &[bool]) -> Result<Self> {
        if self.dtype() == DType::U8 {
            return self.to_dtype(DType::I64)?.reduced(reduction, is_reduced);
        }
        let shape: &[usize] = self.shape();
        let is_together = |order: &Vec<usize>| {
            let marks: Vec<bool> = order
                .iter()
                .filter(|&&axis| shape[axis] != 1)
                .map(|&axis| is_reduced[axis])
                .collect();
            marks
                .chunk_by(bool::eq)
                .filter(|stretch| stretch[0])
                .count()
                <= 1
        };
        let (values, order): (Self, Vec<usize>) =
            match self.layout.dense_order().filter(is_together) {
                Some(order) => (self.detach(), order),
                None => {
                    let mut order: Vec<usize> = (0..self.rank()).collect();
                    order.sort_by_key(|&axis| !is_reduced[axis]);
                    (self.detach().reordered(order.clone()).contiguous()?, order)
                }
            };
        let (mut sizes, mut kept): ([usize; 3], Vec<usize>) = ([1; 3], shape.to_vec());
        for &axis in &order {
            let group: usize = if is_reduced[axis] {
                1
            } else {
                2 * usize::from(sizes[1] != 1)
            };
            sizes[group] *= shape[axis];
            kept[axis] = if is_reduced[axis] { 1 } else { shape[axis] };
        }
        Ok(
            reduce_middle(values, reduction, sizes)?.with_layout(Layout::in_order(
                "reduce",
                &kept,
                order.into_iter(),
            )?),
        )
    }

    /// Undoes a broadcast from that shape, for a gradient.
    pub(crate) fn sum_to(&self, shape: &[usize]) -> Result<Self> {
        if self.shape() == shape {
            return Ok(self.clone());
        }
        let added: usize = self.rank() - shape.len();
        let is_reduced: Vec<bool> = (0..self.rank())
            .map(|axis| axis < added || shape[axis - added] == 1)
            .collect();
        self.reduced(Reduction::Sum, &is_reduced)?.reshape(shape)
    }

    fn marks(&self, operation: &'static str, axes: &[isize]) -> Result<Vec<bool>> {
        let mut is_reduced: Vec<bool> = vec![false; self.rank()];
        for &axis in axes {
            let is_repeated: bool =
                std::mem::replace(&mut is_reduced[self.axis(operation, axis)?], true);
            require!(
                !is_repeated,
                operation,
                "{axes:?} names an axis of {self:?} twice"
            );
        }
        Ok(is_reduced)
    }

    /// Each result is multiplied by `factor` before it is rounded.
    fn fold(
        &self,
        operation: &'static str,
        reduction: Reduction,
        is_reduced: &[bool],
        factor: f64,
    ) -> Result<Self> {
        let has_none: bool = self
            .shape()
            .iter()
            .zip(is_reduced)
            .any(|(&size, &is_reduced)| is_reduced && size == 0);
        require!(
            reduction == Reduction::Sum || !has_none,
            operation,
            "{self:?} has no elements along that axis"
        );
        let scale = move |tensor: Self| {
            if factor == 1.0 {
                Ok(tensor)
            } else {
                tensor.mul(factor)
            }
        };
        let is_count: bool = reduction == Reduction::Sum && self.dtype() == DType::U8;
        let kept: Self = scale(self.reduced(reduction, is_reduced)?)?.to_dtype(if is_count {
            DType::I64
        } else {
            self.dtype()
        })?;
        let shape: Vec<usize> = self
            .shape()
            .iter()
            .zip(is_reduced)
            .filter(|(_, is_reduced)| !**is_reduced)
            .map(|(&size, _)| size)
            .collect();
        let (result, whole, is_reduced) = (
            kept.reshape(&shape)?,
            self.shape().to_vec(),
            is_reduced.to_vec(),
        );
        let input: Option<Self> = (reduction != Reduction::Sum).then(|| self.detach());
        Ok(result.record(operation, &[self], move |gradient, _| {
            let gradient: Self = gradient.reshape(kept.shape())?;
            let Some(input) = &input else {
                return scale(gradient)?.broadcast_to(&whole);
            };
            let is_extreme: Self = combine("backward", Op::Same, NONE, &[input, &kept])?;
            let share: Self = gradient
                .to_dtype(DType::F32)?
                .div(&is_extreme.reduced(Reduction::Sum, &is_reduced)?)?;
            is_extreme.mul(&share.to_dtype(gradient.dtype())?)
        }))
    }

    fn averaged(&self, operation: &'static str, is_reduced: &[bool], fewer: usize) -> Result<Self> {
        self.require_float(operation)?;
        let count: usize = self
            .shape()
            .iter()
            .zip(is_reduced)
            .filter(|(_, is_reduced)| **is_reduced)
            .map(|(size, _)| size)
            .product();
        self.fold(
            operation,
            Reduction::Sum,
            is_reduced,
            (count.saturating_sub(fewer) as f64).recip(),
        )
    }

    /// The sum along those axes, which the result lacks. Half floats are added as `f32`, and `u8`s give an `i64`.
    pub fn sum(&self, axes: &[isize]) -> Result<Self> {
        self.fold("sum", Reduction::Sum, &self.marks("sum", axes)?, 1.0)
    }

    /// The sum of all elements.
    pub fn sum_all(&self) -> Result<Self> {
        self.fold("sum_all", Reduction::Sum, &vec![true; self.rank()], 1.0)
    }

    /// The mean along those axes.
    pub fn mean(&self, axes: &[isize]) -> Result<Self> {
        self.averaged("mean", &self.marks("mean", axes)?, 0)
    }

    /// The mean of all elements.
    pub fn mean_all(&self) -> Result<Self> {
        self.averaged("mean_all", &vec![true; self.rank()], 0)
    }

    /// The variance along those axes. It divides by the count less `correction`, for which PyTorch's default is 1.
    pub fn var(&self, axes: &[isize], correction: usize) -> Result<Self> {
        self.require_float("var")?;
        let (is_reduced, wide): (Vec<bool>, Self) =
            (self.marks("var", axes)?, self.to_dtype(DType::F32)?);
        let kept: Vec<usize> = self
            .shape()
            .iter()
            .zip(&is_reduced)
            .map(|(&size, &is_reduced)| if is_reduced { 1 } else { size })
            .collect();
        let centred: Self = wide.sub(&wide.averaged("var", &is_reduced, 0)?.reshape(&kept)?)?;
        centred
            .mul(&centred)?
            .averaged("var", &is_reduced, correction)?
            .to_dtype(self.dtype())
    }

    /// The greatest element along those axes, or a NaN if there is one. Equal ones share the gradient.
    pub fn max(&self, axes: &[isize]) -> Result<Self> {
        self.fold("max", Reduction::Max, &self.marks("max", axes)?, 1.0)
    }

    /// The same for the least.
    pub fn min(&self, axes: &[isize]) -> Result<Self> {
        self.fold("min", Reduction::Min, &self.marks("min", axes)?, 1.0)
    }

    /// The `i64` index of the first greatest element along an axis. A NaN counts as greatest.
    pub fn argmax(&self, axis: isize) -> Result<Self> {
        self.find("argmax", Reduction::Max, axis)
    }

    /// The same for the least. A NaN counts as least.
    pub fn argmin(&self, axis: isize) -> Result<Self> {
        self.find("argmin", Reduction::Min, axis)
    }

    fn find(&self, operation: &'static str, reduction: Reduction, axis: isize) -> Result<Self> {
        let values: Self = self.detach().to_dtype(if self.dtype() == DType::I64 {
            DType::I64
        } else {
            DType::F32
        })?;
        let (along, is_reduced): (usize, Vec<bool>) =
            (self.axis(operation, axis)?, self.marks(operation, &[axis])?);
        let extreme: Self = values
            .fold(operation, reduction, &is_reduced, 1.0)?
            .unsqueeze(axis)?;
        let is_extreme: Self =
            combine(operation, Op::Same, NONE, &[&values, &extreme])?.to_dtype(DType::I64)?;
        let (len, mut shape): (usize, Vec<usize>) = (self.shape()[along], vec![1; self.rank()]);
        shape[along] = len;
        // Counted from the end, the indices are negative, and so below the zeros of the other elements.
        is_extreme
            .mul(&Self::arange(-(len as i64)..0)?.reshape(&shape)?)?
            .min(&[axis])?
            .add(len as f64)
    }
}

//! Losses. Each is a mean, and an `f32`.

use gpustd_nn_kernels::softmax::{IGNORED, cross_entropy, cross_entropy_back};

use super::product::check_factors;
use crate::dtype::{DType, with_type};
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::tensor::{Tensor, row_blocks};

/// The tensor cores fetch rows fastest if their length is a multiple of this.
const CLASS_GRAIN: usize = 64;

fn check_targets(operation: &'static str, rows: &Tensor, targets: &Tensor) -> Result<()> {
    rows.require_float(operation)?;
    let fits: bool = targets.dtype() == DType::I64
        && rows
            .shape()
            .split_last()
            .is_some_and(|(_, front)| front == targets.shape());
    require!(
        fits,
        operation,
        "{rows:?} needs an i64 target for each row, and has {targets:?}"
    );
    Ok(())
}

impl Tensor {
    /// The mean square of the differences from a target of the same shape.
    pub fn mse(&self, target: &Self) -> Result<Self> {
        check_factors("mse", self, target)?;
        require!(
            self.shape() == target.shape(),
            "mse",
            "{self:?} and {target:?} have different shapes"
        );
        let difference: Self = self
            .to_dtype(DType::F32)?
            .sub(&target.to_dtype(DType::F32)?)?;
        difference.mul(&difference)?.mean_all()
    }

    /// The cross-entropy of logits, whose last axis has the classes, against an `i64` class for each row. Rows whose target
    /// is -100 do not count.
    pub fn cross_entropy(&self, targets: &Self) -> Result<Self> {
        check_targets("cross_entropy", self, targets)?;
        self.entropy_of_first(self.size(-1)?, targets)
    }

    /// `self.linear(weight, None)?.cross_entropy(targets)`. It pads the classes, which is several times faster for an odd
    /// number of them, such as GPT-2's 50,257.
    pub fn linear_cross_entropy(&self, weight: &Self, targets: &Self) -> Result<Self> {
        check_targets("linear_cross_entropy", self, targets)?;
        check_factors("linear_cross_entropy", self, weight)?;
        require!(
            weight.rank() == 2 && self.size(-1)? == weight.size(1)?,
            "linear_cross_entropy",
            "{self:?} does not fit the weight {weight:?}"
        );
        let classes: usize = weight.size(0)?;
        let padded: Self = weight.pad(0, 0, classes.next_multiple_of(CLASS_GRAIN) - classes)?;
        self.linear(&padded, None)?
            .entropy_of_first(classes, targets)
    }

    fn entropy_of_first(&self, classes: usize, targets: &Self) -> Result<Self> {
        require!(classes > 0, "cross_entropy", "{self:?} has no classes");
        let (logits, targets): (Self, Self) = (self.detach().contiguous()?, targets.contiguous()?);
        let (rows, grid) = (
            Layout::new("cross_entropy", targets.shape())?,
            row_blocks(targets.len(), classes),
        );
        let (mut tops, mut rests): (Self, Self) = (
            Self::unfilled::<f32>(rows.clone())?,
            Self::unfilled::<f32>(rows.clone())?,
        );
        let losses: Self = with_type!(float T = logits.dtype() => Self::make::<f32>(rows, |out| {
            let (mut tops, mut rests) = (tops.elements_mut::<f32>(), rests.elements_mut::<f32>());
            cross_entropy::<T>::launch(grid.clone(), classes, &logits.elements::<T>(), &targets.elements::<i64>(), out, &mut tops, &mut rests)
        }))?;
        let counted: Self = targets
            .ne(IGNORED as f64)?
            .to_dtype(DType::F32)?
            .sum_all()?;
        let back = move |gradient: &Self, _: usize| {
            let gradient: Self = gradient.contiguous()?;
            let [tops, rests, gradient] = [&tops, &rests, &gradient].map(Self::elements::<f32>);
            with_type!(float T = logits.dtype() => Self::make::<T>(Layout::new("cross_entropy", logits.shape())?, |out| {
                let (logits, targets) = (logits.elements::<T>(), targets.elements::<i64>());
                cross_entropy_back::<T>::launch(grid.clone(), classes, &logits, &targets, &tops, &rests, &gradient, out)
            }))
        };
        losses
            .record("cross_entropy", &[self], back)
            .sum_all()?
            .div(&counted)
    }
}

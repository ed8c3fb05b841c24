//! Normalising. The statistics are always `f32`, and the result has the input's type.

use gpustd_nn_kernels::norm::{channel_norm, layer_norm, layer_norm_back, layer_norm_weights_back};

use crate::dtype::{DType, with_type};
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::tensor::{Tensor, is_recorded, row_blocks};

/// The rows whose share of the weights' gradient one lane adds up.
const SHARE: usize = 16;

impl Tensor {
    /// Refuses numbers that are not one float for each place along the axis.
    pub(crate) fn check_along(
        &self,
        operation: &'static str,
        axis: isize,
        numbers: &[&Self],
    ) -> Result<usize> {
        self.require_float(operation)?;
        let size: usize = self.shape()[self.axis(operation, axis)?];
        for own in numbers {
            require!(
                own.dtype().is_float() && own.shape() == [size],
                operation,
                "{own:?} does not have a float for each place on axis {axis} of {self:?}"
            );
        }
        Ok(size)
    }

    /// Gives each row of the last axis a mean of 0 and a variance of 1, and then applies the weight and the bias.
    /// `epsilon` is added to the variance.
    pub fn layer_norm(&self, weight: &Self, bias: &Self, epsilon: f32) -> Result<Self> {
        let width: usize = self.check_along("layer_norm", -1, &[weight, bias])?;
        let (values, rows): (Self, usize) =
            (self.detach().contiguous()?, self.len() / width.max(1));
        let (weights, biases): (Self, Self) = (
            Self::f32_or_empty(Some(weight))?,
            Self::f32_or_empty(Some(bias))?,
        );
        let (layout, grid) = (
            Layout::new("layer_norm", self.shape())?,
            row_blocks(rows, width),
        );
        let for_rows = || Self::unfilled::<f32>(Layout::new("layer_norm", &[rows])?);
        let (mut means, mut gains): (Self, Self) = (for_rows()?, for_rows()?);
        let result: Self = with_type!(float T = self.dtype() => Self::make::<T>(layout.clone(), |out| {
            let [weights, biases] = [&weights, &biases].map(Self::elements::<f32>);
            let [mut means, mut gains] = [&mut means, &mut gains].map(Self::elements_mut::<f32>);
            layer_norm::<T>::launch(grid.clone(), epsilon, &values.elements::<T>(), &weights, &biases, &mut means, &mut gains, out)
        }))?;
        Ok(result.record("layer_norm", &[self, weight, bias], move |gradient, index| {
            let gradient: Self = gradient.contiguous()?;
            let [weights, means, gains] = [&weights, &means, &gains].map(Self::elements::<f32>);
            with_type!(float T = values.dtype() => {
                let [values, gradients] = [&values, &gradient].map(Self::elements::<T>);
                match index {
                    0 => Self::make::<T>(layout.clone(), |out| {
                        layer_norm_back::<T>::launch(grid.clone(), &values, &gradients, &weights, &means, &gains, out)
                    }),
                    1 => Self::make_runs::<f32>(Layout::new("layer_norm", &[rows.div_ceil(SHARE), width])?, width, |grid, out| {
                        layer_norm_weights_back::<T>::launch(grid, width as u32, &values, &gradients, &means, &gains, out)
                    }),
                    _ => Ok(gradient.clone()),
                }
            })
        }))
    }

    /// `(self - mean) / sqrt(variance + epsilon) * weight + bias`, each of which has a number for each channel on axis 1.
    pub(crate) fn channel_norm(&self, numbers: [&Self; 4], epsilon: f32) -> Result<Self> {
        let channels: usize = self.check_along("batch_norm", 1, &numbers)?;
        let [mean, variance, weight, bias] =
            numbers.map(|own| own.to_dtype(DType::F32)?.contiguous());
        let (mean, variance, weight, bias) = (mean?, variance?, weight?, bias?);
        let values: Self = self.permute(&[0, 2, 3, 1])?;
        let result: Self = if is_recorded(&[self, &mean, &variance, &weight, &bias]) {
            let gain: Self = weight.div(&variance.add(f64::from(epsilon))?.sqrt()?)?;
            values
                .to_dtype(DType::F32)?
                .sub(&mean)?
                .mul_add(&gain, &bias)?
                .to_dtype(self.dtype())?
        } else {
            let (values, layout): (Self, Layout) = (
                values.contiguous()?,
                Layout::new("batch_norm", values.shape())?,
            );
            let [mean, variance, weight, bias] =
                [&mean, &variance, &weight, &bias].map(Self::elements::<f32>);
            with_type!(float T = self.dtype() => Self::make_runs::<T>(layout, channels, |grid, out| {
                channel_norm::<T>::launch(grid, epsilon, &values.elements::<T>(), &mean, &variance, &weight, &bias, out)
            }))?
        };
        result.permute(&[0, 3, 1, 2])
    }
}

//! Normalising. The statistics are always `f32`, and the result has the input's type.

use gpustd::host::Shape;
use gpustd_nn_kernels::halves::LANES;
use gpustd_nn_kernels::norm::{
    channel_norm, channel_norm_halves, layer_norm, layer_norm_back, layer_norm_weights_back,
};
use gpustd_nn_kernels::run::RUN;
use gpustd_nn_kernels::warp_norm::{MAX_WIDTH, warp_norm, warp_norm_back};

use super::reduce::column_sums;
use crate::dtype::{DType, with_type};
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::tensor::{Tensor, cover, cover_halves, is_recorded, row_blocks};

/// The rows whose share of the weights' gradient one lane adds up.
const SHARE: usize = 16;

/// What a layer norm keeps for its gradients.
struct Rows {
    values: Tensor,
    weights: Tensor,
    means: Tensor,
    gains: Tensor,
    /// If it was made together with the weights'.
    bias_gradient: Option<Tensor>,
}

impl Rows {
    fn layout(&self) -> Result<Layout> {
        Layout::new("layer_norm", self.values.shape())
    }

    /// Whether it suits the kernels of `warp_norm`, with that other input.
    fn suits_warps(&self, other: &Tensor) -> bool {
        let width: usize = self.weights.len();
        (1..=MAX_WIDTH).contains(&width)
            && self.values.has_whole_runs(width)
            && self.weights.is_aligned()
            && other.is_aligned()
    }

    /// A warp for each row, or else a block.
    fn grid(&self, suits_warps: bool) -> Shape {
        match suits_warps {
            true => cover(32 * self.means.len()),
            false => row_blocks(self.means.len(), self.weights.len()),
        }
    }

    fn normalised(&mut self, biases: &Tensor, epsilon: f32) -> Result<Tensor> {
        let suits_warps: bool = self.suits_warps(biases);
        let (layout, grid, values) = (self.layout()?, self.grid(suits_warps), &self.values);
        let [weights, biases] = [&self.weights, biases].map(Tensor::elements::<f32>);
        let [mut means, mut gains] =
            [&mut self.means, &mut self.gains].map(Tensor::elements_mut::<f32>);
        if suits_warps {
            // SAFETY: the grid has a warp for each row.
            return with_type!(half T = values.dtype() => Tensor::make::<T>(layout, |out| unsafe {
                warp_norm::<T>::launch(grid, epsilon, &values.elements::<T>(), &weights, &biases, &mut means, &mut gains, out)
            }));
        }
        with_type!(float T = values.dtype() => Tensor::make::<T>(layout, |out| {
            layer_norm::<T>::launch(grid, epsilon, &values.elements::<T>(), &weights, &biases, &mut means, &mut gains, out)
        }))
    }

    fn input_gradient(&self, gradient: &Tensor, earlier: &mut Option<Tensor>) -> Result<Tensor> {
        let suits_warps: bool = self.suits_warps(gradient);
        let (layout, grid, values) = (self.layout()?, self.grid(suits_warps), &self.values);
        let [weights, means, gains] =
            [&self.weights, &self.means, &self.gains].map(Tensor::elements::<f32>);
        if suits_warps {
            let earlier: Option<Tensor> =
                earlier.take().as_ref().map(Tensor::aligned).transpose()?;
            // SAFETY: as above.
            return with_type!(half T = values.dtype() => Tensor::make::<T>(layout, |out| unsafe {
                let earlier = earlier.as_ref().map_or_else(|| values.no_elements::<T>(), Tensor::elements);
                warp_norm_back::<T>::launch(grid, &values.elements::<T>(), &gradient.elements::<T>(), &earlier, &weights, &means, &gains, out)
            }));
        }
        with_type!(float T = values.dtype() => Tensor::make::<T>(layout, |out| {
            layer_norm_back::<T>::launch(grid, &values.elements::<T>(), &gradient.elements::<T>(), &weights, &means, &gains, out)
        }))
    }

    fn weight_gradient(&mut self, gradient: &Tensor) -> Result<Tensor> {
        let (values, width): (&Tensor, usize) = (&self.values, self.weights.len());
        if self.suits_warps(gradient) {
            let both: Tensor =
                column_sums(gradient, width, Some([values, &self.means, &self.gains]))?;
            self.bias_gradient = Some(both.select(0, 0)?);
            return both.select(0, 1);
        }
        let layout: Layout = Layout::new("layer_norm", &[self.means.len().div_ceil(SHARE), width])?;
        let [means, gains] = [&self.means, &self.gains].map(Tensor::elements::<f32>);
        with_type!(float T = values.dtype() => Tensor::make_runs::<f32>(layout, width, |grid, out| {
            layer_norm_weights_back::<T>::launch(grid, width as u32, &values.elements::<T>(), &gradient.elements::<T>(), &means, &gains, out)
        }))
    }
}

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
        let for_rows =
            || Self::unfilled::<f32>(Layout::new("layer_norm", &[self.len() / width.max(1)])?);
        let mut rows = Rows {
            values: self.detach().contiguous()?,
            weights: Self::f32_or_empty(Some(weight))?,
            means: for_rows()?,
            gains: for_rows()?,
            bias_gradient: None,
        };
        let result: Self = rows.normalised(&Self::f32_or_empty(Some(bias))?, epsilon)?;
        Ok(result.record_adding(
            "layer_norm",
            &[self, weight, bias],
            move |gradient, index, earlier| match index {
                0 => rows.input_gradient(&gradient.contiguous()?, earlier),
                1 => rows.weight_gradient(&gradient.contiguous()?),
                _ => Ok(rows
                    .bias_gradient
                    .take()
                    .unwrap_or_else(|| gradient.clone())),
            },
        ))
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
            // Pictures and lines keep their order in memory.
            let (values, order): (Self, Vec<usize>) = match values.layout.dense_order() {
                Some(order) if order[3] == 3 => (values, order),
                _ => (values.contiguous()?, vec![0, 1, 2, 3]),
            };
            let layout: Layout = Layout::in_order("batch_norm", values.shape(), order.into_iter())?;
            let [mean, variance, weight, bias] =
                [&mean, &variance, &weight, &bias].map(Self::elements::<f32>);
            if values.has_whole_runs(channels) && (LANES as usize * RUN).is_multiple_of(channels) {
                // SAFETY: the grid comes from `cover_halves`.
                with_type!(half T = self.dtype() => Self::make::<T>(layout, |out| unsafe {
                    channel_norm_halves::<T>::launch(cover_halves(out.len()), epsilon, &values.elements::<T>(), &mean, &variance, &weight, &bias, out)
                }))?
            } else {
                with_type!(float T = self.dtype() => Self::make_runs::<T>(layout, channels, |grid, out| {
                    channel_norm::<T>::launch(grid, epsilon, &values.elements::<T>(), &mean, &variance, &weight, &bias, out)
                }))?
            }
        };
        result.permute(&[0, 3, 1, 2])
    }
}

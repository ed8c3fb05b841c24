//! Layers that normalise.

use crate::dtype::DType;
use crate::error::{Result, require};
use crate::module::{Layer, Mode};
use crate::parameter::Parameter;
use crate::tensor::Tensor;

const EPSILON: f32 = 1e-5;

fn filled(len: usize, value: f64) -> Result<Tensor> {
    Tensor::full(&[len], value, DType::F32)
}

/// See [`Tensor::layer_norm`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LayerNorm {
    /// It starts as ones.
    pub weight: Parameter,
    /// It starts as zeros.
    pub bias: Parameter,
    /// It starts as 1e-5.
    pub epsilon: f32,
}

crate::module!(LayerNorm { weight, bias });

impl LayerNorm {
    /// For a last axis of that size.
    pub fn new(width: usize) -> Result<Self> {
        Ok(Self {
            weight: Parameter::new(&filled(width, 1.0)?)?,
            bias: Parameter::new(&filled(width, 0.0)?)?,
            epsilon: EPSILON,
        })
    }
}

impl Layer for LayerNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.layer_norm(&self.weight.get(), &self.bias.get(), self.epsilon)
    }
}

/// Normalises each channel of `[pictures, channels, height, width]`. In training it uses the batch's statistics, and keeps
/// running averages of them, which it uses in evaluation.
#[derive(Debug)]
pub struct BatchNorm2d {
    /// It starts as ones.
    pub weight: Parameter,
    /// It starts as zeros.
    pub bias: Parameter,
    /// The average of the means.
    pub running_mean: Parameter,
    /// The average of the unbiased variances.
    pub running_var: Parameter,
    /// Added to the variance. It starts as 1e-5.
    pub epsilon: f32,
    /// The share that a batch has in the averages. It starts as 0.1.
    pub momentum: f64,
    num_batches_tracked: Parameter,
    mode: Mode,
}

crate::module!(BatchNorm2d {
    weight,
    bias,
    running_mean,
    running_var,
    num_batches_tracked,
    mode
});

impl BatchNorm2d {
    /// For that many channels.
    pub fn new(channels: usize) -> Result<Self> {
        let LayerNorm {
            weight,
            bias,
            epsilon,
        } = LayerNorm::new(channels)?;
        Ok(Self {
            weight,
            bias,
            running_mean: Parameter::fixed(&filled(channels, 0.0)?),
            running_var: Parameter::fixed(&filled(channels, 1.0)?),
            epsilon,
            momentum: 0.1,
            num_batches_tracked: Parameter::fixed(&Tensor::zeros(&[], DType::I64)?),
            mode: Mode::default(),
        })
    }

    fn blend(&self, average: &Parameter, own: &Tensor, factor: f64) -> Result<()> {
        let kept: Tensor = average
            .get()
            .to_dtype(DType::F32)?
            .mul(1.0 - self.momentum)?;
        average.set(&own.detach().mul(self.momentum * factor)?.add(&kept)?)
    }
}

impl Layer for BatchNorm2d {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        const OTHERS: &[isize] = &[0, 2, 3];

        let (weight, bias): (Tensor, Tensor) = (self.weight.get(), self.bias.get());
        require!(
            input.rank() == 4,
            "batch_norm",
            "{input:?} is not [pictures, channels, height, width]"
        );
        let channels: usize = input.check_along("batch_norm", 1, &[&weight])?;
        if !self.mode.is_training() {
            return input.channel_norm(
                [
                    &self.running_mean.get(),
                    &self.running_var.get(),
                    &weight,
                    &bias,
                ],
                self.epsilon,
            );
        }
        let (count, wide): (f64, Tensor) = (
            input.len() as f64 / channels as f64,
            input.to_dtype(DType::F32)?,
        );
        require!(
            count > 1.0,
            "batch_norm",
            "{input:?} has too few numbers in each channel to train on"
        );
        let (mean, variance): (Tensor, Tensor) = (wide.mean(OTHERS)?, wide.var(OTHERS, 0)?);
        self.blend(&self.running_mean, &mean, 1.0)?;
        self.blend(&self.running_var, &variance, count / (count - 1.0))?;
        self.num_batches_tracked
            .set(&self.num_batches_tracked.get().add(1.0)?)?;
        wide.channel_norm([&mean, &variance, &weight, &bias], self.epsilon)?
            .to_dtype(input.dtype())
    }
}

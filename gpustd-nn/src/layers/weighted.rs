//! Layers that multiply by a weight, or look one up.

use crate::error::Result;
use crate::module::Layer;
use crate::ops::window::Window;
use crate::parameter::Parameter;
use crate::tensor::Tensor;

/// From `-bound` to `bound`.
pub fn uniform(shape: &[usize], bound: f64) -> Result<Parameter> {
    Parameter::new(&Tensor::rand(shape)?.affine(2.0 * bound, -bound)?)
}

/// A weight of `[outputs, ..]` and its bias, both within one over the root of the inputs that each output has.
fn weight_and_bias(shape: &[usize]) -> Result<(Parameter, Option<Parameter>)> {
    let bound: f64 = shape[1..]
        .iter()
        .map(|&size| size.max(1) as f64)
        .product::<f64>()
        .sqrt()
        .recip();
    Ok((uniform(shape, bound)?, Some(uniform(&shape[..1], bound)?)))
}

/// See [`Tensor::linear`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Linear {
    /// `[outputs, inputs]`.
    pub weight: Parameter,
    /// `[outputs]`.
    pub bias: Option<Parameter>,
}

crate::module!(Linear { weight, bias });

impl Linear {
    /// With a bias.
    pub fn new(inputs: usize, outputs: usize) -> Result<Self> {
        weight_and_bias(&[outputs, inputs]).map(|(weight, bias)| Self { weight, bias })
    }

    /// The same without.
    #[must_use]
    pub fn without_bias(self) -> Self {
        Self { bias: None, ..self }
    }
}

impl Layer for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.linear(
            &self.weight.get(),
            self.bias.as_ref().map(Parameter::get).as_ref(),
        )
    }
}

/// See [`Tensor::conv2d`].
#[derive(Clone, Debug)]
pub struct Conv2d {
    /// `[outputs, inputs, height, width]`.
    pub weight: Parameter,
    /// `[outputs]`.
    pub bias: Option<Parameter>,
    window: Window,
}

crate::module!(Conv2d { weight, bias });

impl Conv2d {
    /// From so many channels to so many, with a bias.
    pub fn new(inputs: usize, outputs: usize, window: Window) -> Result<Self> {
        weight_and_bias(&[outputs, inputs, window.size[0], window.size[1]]).map(|(weight, bias)| {
            Self {
                weight,
                bias,
                window,
            }
        })
    }

    /// The same without.
    #[must_use]
    pub fn without_bias(self) -> Self {
        Self { bias: None, ..self }
    }
}

impl Layer for Conv2d {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.conv2d(
            &self.weight.get(),
            self.bias.as_ref().map(Parameter::get).as_ref(),
            self.window,
        )
    }
}

/// A table with a row for each `i64` index.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Embedding {
    /// `[count, width]`.
    pub weight: Parameter,
}

crate::module!(Embedding { weight });

impl Embedding {
    /// Its rows start as normal random numbers.
    pub fn new(count: usize, width: usize) -> Result<Self> {
        Parameter::new(&Tensor::randn(&[count, width])?).map(|weight| Self { weight })
    }
}

impl Layer for Embedding {
    fn forward(&self, indices: &Tensor) -> Result<Tensor> {
        self.weight.get().embedding(indices)
    }
}

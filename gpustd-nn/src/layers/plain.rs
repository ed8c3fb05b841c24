//! Layers without weights of their own.

use crate::error::Result;
use crate::module::{Layer, Mode, Module, Visitor};
use crate::ops::window::Window;
use crate::tensor::Tensor;

macro_rules! layers {
    ($($(#[$doc:meta])* $name:ident $(($setting:ty))? = |$this:pat_param, $input:ident| $forward:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name $((pub $setting))?;

        crate::module!($name {});

        impl Layer for $name {
            fn forward(&self, $input: &Tensor) -> Result<Tensor> {
                let $this = self;
                $forward
            }
        }
    )*};
}

layers! {
    /// See [`Tensor::relu`].
    Relu = |_, input| input.relu();
    /// See [`Tensor::gelu`].
    Gelu = |_, input| input.gelu();
    /// See [`Tensor::silu`].
    Silu = |_, input| input.silu();
    /// See [`Tensor::sigmoid`].
    Sigmoid = |_, input| input.sigmoid();
    /// [`Tensor::softmax`] along that axis.
    Softmax(isize) = |this, input| input.softmax(this.0);
    /// See [`Tensor::max_pool2d`].
    MaxPool2d(Window) = |this, input| input.max_pool2d(this.0);
    /// See [`Tensor::avg_pool2d`].
    AvgPool2d(Window) = |this, input| input.avg_pool2d(this.0);
    /// Merges all axes but the first.
    Flatten = |_, input| input.flatten(1, -1);
}

/// [`Tensor::dropout`] in training, and nothing in evaluation.
#[derive(Debug)]
pub struct Dropout {
    probability: f32,
    mode: Mode,
}

crate::module!(Dropout { mode });

impl Dropout {
    /// It zeroes elements with that probability.
    pub fn new(probability: f32) -> Self {
        Self {
            probability,
            mode: Mode::default(),
        }
    }
}

impl Layer for Dropout {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        if self.mode.is_training() {
            input.dropout(self.probability)
        } else {
            Ok(input.clone())
        }
    }
}

/// Layers that are applied one after the other. Their numbers name their parameters, as in `0.weight`.
#[derive(Default)]
pub struct Sequential(Vec<Box<dyn Layer + Send + Sync>>);

impl Sequential {
    /// Without layers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a layer at the end.
    #[must_use]
    pub fn then(mut self, layer: impl Layer + Send + Sync + 'static) -> Self {
        self.0.push(Box::new(layer));
        self
    }
}

impl Module for Sequential {
    fn visit(&self, visitor: &mut Visitor) {
        self.0.visit(visitor);
    }
}

impl Layer for Sequential {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.0
            .iter()
            .try_fold(input.clone(), |value, layer| layer.forward(&value))
    }
}

//! Functions of each element, with the activations.

use gpustd_nn_kernels::map::{Function, Op, apply};

use super::map::{NONE, combine, slope};
use crate::dtype::with_type;
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::tensor::{Tensor, cover};

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident = $function:ident, |$kept:ident: $which:ident, $gradient:ident| $back:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self) -> Result<Self> {
            let result: Self = self.apply(stringify!($name), Function::$function, 0.0)?;
            let $kept: Self = Kept::$which.of(self, &result);
            Ok(result.record(stringify!($name), &[self], move |$gradient, _| $back))
        }
    )*};
}

/// What a gradient is worked out from.
#[derive(Clone, Copy)]
enum Kept {
    Input,
    Output,
}

impl Kept {
    fn of(self, input: &Tensor, output: &Tensor) -> Tensor {
        match self {
            Self::Input => input.detach(),
            Self::Output => output.clone(),
        }
    }
}

impl Tensor {
    fn apply(&self, operation: &'static str, function: Function, exponent: f32) -> Result<Self> {
        self.require_float(operation)?;
        let Some(order) = self.layout.dense_order() else {
            return self
                .detach()
                .contiguous()?
                .apply(operation, function, exponent);
        };
        let layout: Layout = Layout::in_order(operation, self.shape(), order.into_iter())?;
        with_type!(float T = self.dtype() => Self::make::<T>(layout, |out| {
            apply::<T>::launch(cover(self.len().div_ceil(4)), function, exponent, &self.elements::<T>(), out)
        }))
    }

    fn mapped(
        &self,
        operation: &'static str,
        [op, back]: [Op; 2],
        numbers: [f64; 2],
        kept: Kept,
    ) -> Result<Self> {
        let result: Self = combine(operation, op, numbers, &[self])?;
        let kept: Self = kept.of(self, &result);
        Ok(result.record(operation, &[self], move |gradient, _| {
            slope(back, numbers, &[&kept], gradient)
        }))
    }

    functions! {
        /// e to the power of each element.
        exp = Exp, |y: Output, gradient| y.mul(gradient);
        /// The natural logarithm.
        ln = Ln, |x: Input, gradient| gradient.div(&x);
        /// The square root.
        sqrt = Sqrt, |y: Output, gradient| gradient.div(&y)?.mul(0.5);
        /// The sine.
        sin = Sin, |x: Input, gradient| x.cos()?.mul(gradient);
        /// The cosine.
        cos = Cos, |x: Input, gradient| x.sin()?.mul(gradient)?.neg();
        /// The hyperbolic tangent.
        tanh = Tanh, |y: Output, gradient| slope(Op::TanhSlope, NONE, &[&y], gradient);
        /// `x` times the share of a normal distribution that lies below `x`.
        gelu = Gelu, |x: Input, gradient| x.apply("backward", Function::GeluDerivative, 0.0)?.mul(gradient);
    }

    /// Each element to that power.
    pub fn powf(&self, exponent: f32) -> Result<Self> {
        let base: Self = self.detach();
        Ok(self.apply("powf", Function::Power, exponent)?.record(
            "powf",
            &[self],
            move |gradient, _| {
                let lower: f32 = if exponent == 0.0 { 0.0 } else { exponent - 1.0 };
                base.powf(lower)?.mul(f64::from(exponent))?.mul(gradient)
            },
        ))
    }

    /// The magnitude.
    pub fn abs(&self) -> Result<Self> {
        self.mapped("abs", [Op::Abs, Op::AbsSlope], NONE, Kept::Input)
    }

    /// The nearest number from `least` to `most`.
    pub fn clamp(&self, least: f64, most: f64) -> Result<Self> {
        require!(
            least <= most,
            "clamp",
            "there is no number from {least} to {most}"
        );
        self.mapped(
            "clamp",
            [Op::Clamp, Op::ClampSlope],
            [least, most],
            Kept::Input,
        )
    }

    /// `max(x, 0)`.
    pub fn relu(&self) -> Result<Self> {
        self.mapped("relu", [Op::Relu, Op::ReluSlope], NONE, Kept::Output)
    }

    /// `1 / (1 + exp(-x))`.
    pub fn sigmoid(&self) -> Result<Self> {
        self.require_float("sigmoid")?;
        self.mapped(
            "sigmoid",
            [Op::Sigmoid, Op::SigmoidSlope],
            NONE,
            Kept::Output,
        )
    }

    /// `x * sigmoid(x)`.
    pub fn silu(&self) -> Result<Self> {
        self.require_float("silu")?;
        self.mapped("silu", [Op::Silu, Op::SiluSlope], NONE, Kept::Input)
    }

    /// The approximation of [`gelu`](Self::gelu) by a hyperbolic tangent, which GPT-2 uses. It is faster.
    pub fn gelu_tanh(&self) -> Result<Self> {
        self.require_float("gelu_tanh")?;
        self.mapped(
            "gelu_tanh",
            [Op::GeluTanh, Op::GeluTanhSlope],
            NONE,
            Kept::Input,
        )
    }
}

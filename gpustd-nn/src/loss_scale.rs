//! Training in `f16`, whose small gradients would round to zero.

use crate::error::{Result, require};
use crate::optimizer::Optimizer;
use crate::tensor::Tensor;

/// The steps without an overflow after which the scale doubles.
const PATIENCE: u64 = 2000;

/// Multiplies a loss before `backward`, and divides the gradients after it. `bf16` needs none.
///
/// To resume from a checkpoint exactly, keep its [`scale`](Self::scale) too.
#[derive(Clone, Debug)]
pub struct LossScale {
    scale: f32,
}

impl LossScale {
    /// 65,536 is a usual start.
    pub fn new(scale: f32) -> Result<Self> {
        require!(
            scale.is_normal() && scale > 0.0,
            "LossScale::new",
            "the scale is {scale}"
        );
        Ok(Self { scale })
    }

    /// The present factor.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// Does `backward` and the optimiser's step, and waits for the gradients. If one overflowed, it drops them, halves the
    /// scale and gives false. The scale doubles every 2,000 steps.
    pub fn step(&mut self, loss: &Tensor, optimizer: &mut Optimizer) -> Result<bool> {
        require!(
            optimizer.leaves().all(|leaf| leaf.grad().is_none()),
            "LossScale::step",
            "there are gradients from an earlier `backward`; add up the losses instead"
        );
        loss.mul(f64::from(self.scale))?.backward()?;
        for leaf in optimizer.leaves() {
            leaf.replace_grad(
                leaf.take_grad()
                    .map(|gradient| gradient.div(f64::from(self.scale)))
                    .transpose()?,
            );
        }
        if !optimizer.gradient_norm()?.item::<f32>()?.is_finite() {
            optimizer.zero_grad();
            self.scale = (self.scale / 2.0).max(f32::MIN_POSITIVE);
            return Ok(false);
        }
        optimizer.step()?;
        if optimizer.steps().is_multiple_of(PATIENCE) {
            self.scale = (self.scale * 2.0).min(f32::MAX);
        }
        Ok(true)
    }
}

//! The recipe for training.

use gpustd_nn::{DType, Optimizer, Result, Rule, Tensor, autocast, schedule};

use crate::model::Gpt2;

/// AdamW with clipping, and weight decay on the matrices. The rate warms up, and then falls to a tenth.
pub fn optimizer(model: &Gpt2, rate: f32, steps: u64) -> Result<Optimizer> {
    let schedule = schedule::warm_up(
        steps / 20,
        schedule::cosine(rate, rate / 10.0, steps - steps / 20),
    );
    let optimizer: Optimizer = Optimizer::new(
        model,
        Rule::AdamW {
            betas: [0.9, 0.95],
            epsilon: 1e-8,
        },
        schedule,
    )?;
    optimizer
        .weight_decay(|_, value| if value.rank() > 1 { 0.1 } else { 0.0 })
        .clip(1.0)
}

/// Learns from `[batch, tokens]`, with activations of that type, and gives the loss.
pub fn train_step(
    model: &Gpt2,
    optimizer: &mut Optimizer,
    tokens: &Tensor,
    dtype: DType,
) -> Result<Tensor> {
    let loss: Tensor = autocast(dtype, || model.loss(tokens))?;
    loss.backward()?;
    optimizer.step()?;
    Ok(loss.detach())
}

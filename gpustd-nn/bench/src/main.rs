//! The cases of neural networks, with random weights. `benches/baselines/networks.py` has PyTorch's side.

#[path = "../../../benches/measure.rs"]
mod measure;

use anyhow::{Result, bail, ensure};
use gpt2::{Config, Generator, Gpt2};
use gpustd_nn::{DType, Layer, Module, Optimizer, Tensor, autocast, no_grad, synchronize};
use measure::{Case, repeat, time};
use resnet::ResNet18;

/// With few tokens the case only checks that it runs, and the model is small too.
fn config(tokens: usize) -> Config {
    if tokens < 128 {
        Config {
            vocab_size: 100,
            n_embd: 64,
            n_head: 1,
            n_layer: 1,
            ..Config::SMALL
        }
    } else {
        Config::SMALL
    }
}

/// `count` tokens, each read back before the next.
fn generate(case: &Case) -> Result<()> {
    let mut generator: Generator = Generator::new(Gpt2::new(config(case.count))?, DType::BF16)?;
    repeat(case.count, || {
        generator.clear();
        time(|| _ = (0..case.count).fold(0, |token, _| generator.next(&[token], 0.0).unwrap()))
    });
    Ok(())
}

/// Steps on `each` sequences of `count` tokens. It prints the memory that it took.
fn train(case: &Case) -> Result<()> {
    const STEPS: usize = 4;

    let model: Gpt2 = Gpt2::new(config(case.count))?;
    let mut optimizer: Optimizer = gpt2::optimizer(&model, 3e-4, 100)?;
    let (tokens, mut losses) = (
        Tensor::randint(model.config.vocab_size, &[case.each, case.count + 1])?,
        Vec::new(),
    );
    repeat(STEPS * case.each * case.count, || {
        time(|| {
            losses.extend(
                (0..STEPS).map(|_| {
                    gpt2::train_step(&model, &mut optimizer, &tokens, DType::BF16).unwrap()
                }),
            );
            synchronize().unwrap();
        })
    });
    let (first, last): (f32, f32) = (losses[0].item()?, losses[losses.len() - 1].item()?);
    ensure!(last < first, "the loss went from {first} to {last}");
    println!("{}", gpustd_nn::reserved_bytes());
    Ok(())
}

/// Batches of `each` pictures, with sides of `count`.
fn classify(case: &Case) -> Result<()> {
    let batches: usize = case.each.min(20);
    let (model, pictures) = (
        ResNet18::new()?,
        // Their channels are last in memory, as PyTorch's are.
        Tensor::randn(&[case.each, case.count, case.count, 3])?
            .to_dtype(DType::BF16)?
            .permute(&[0, 3, 1, 2])?,
    );
    model.set_training(false);
    let forward = || no_grad(|| autocast(DType::BF16, || model.forward(&pictures)));
    repeat(batches * case.each, || {
        time(|| {
            (0..batches)
                .try_for_each(|_| forward().map(drop))
                .and_then(|()| synchronize())
                .unwrap()
        })
    });
    ensure!(
        forward()?.abs()?.mean_all()?.item::<f32>()?.is_normal(),
        "the logits are not numbers"
    );
    Ok(())
}

fn main() -> Result<()> {
    let case: Case = Case::from_arguments();
    match case.name.as_str() {
        "gpt2_generate" => generate(&case),
        "gpt2_train" => train(&case),
        "resnet" => classify(&case),
        "write_gpt2" => Gpt2::new(Config {
            vocab_size: Config::SMALL.vocab_size,
            ..config(case.count)
        })?
        .write(&case.file),
        other => bail!("there is no case {other}"),
    }
}

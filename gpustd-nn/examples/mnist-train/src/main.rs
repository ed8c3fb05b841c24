//! Trains a classifier on MNIST or Fashion-MNIST.

mod idx;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum, value_parser};
use gpustd_nn::layers::{Conv2d, Flatten, Linear, MaxPool2d, Relu, Sequential};
use gpustd_nn::{
    DType, Layer, Module, Optimizer, Rule, Tensor, Window, autocast, no_grad, schedule,
};
use idx::Idx;

const SIDE: usize = 28;
const CLASSES: usize = 10;

#[derive(Clone, Copy, ValueEnum)]
enum Network {
    Mlp,
    Cnn,
}

/// Trains a classifier on MNIST or Fashion-MNIST.
#[derive(Parser)]
struct Options {
    /// The folder of the four IDX files.
    #[arg(default_value = "/usr/share/datasets/fashion-mnist")]
    data: PathBuf,
    #[arg(long, default_value = "cnn")]
    network: Network,
    #[arg(long, default_value_t = 5)]
    epochs: u32,
    /// Stops at this accuracy on the test pictures, such as 0.9. It fails if the epochs end first.
    #[arg(long)]
    until: Option<f32>,
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u16).range(1..))]
    batch: u16,
    #[arg(long, default_value_t = 2e-3)]
    rate: f32,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Writes the weights to this safetensors file.
    #[arg(long)]
    save: Option<PathBuf>,
    /// Computes in f32, not bf16.
    #[arg(long)]
    f32: bool,
}

fn build(network: Network) -> Result<Sequential> {
    let (window, halve) = (
        Window::new([3, 3]).padding([1, 1]),
        MaxPool2d(Window::new([2, 2]).stride([2, 2])),
    );
    let (front, features): (Sequential, usize) = match network {
        Network::Mlp => (Sequential::new(), SIDE * SIDE),
        Network::Cnn => {
            let first: Sequential = Sequential::new()
                .then(Conv2d::new(1, 32, window)?)
                .then(Relu)
                .then(halve);
            (
                first
                    .then(Conv2d::new(32, 64, window)?)
                    .then(Relu)
                    .then(halve),
                64 * SIDE * SIDE / 16,
            )
        }
    };
    Ok(front
        .then(Flatten)
        .then(Linear::new(features, 128)?)
        .then(Relu)
        .then(Linear::new(128, CLASSES)?))
}

fn read(folder: &Path, part: &str) -> Result<[Idx; 2]> {
    let (pictures, labels): (Idx, Idx) = (
        idx::read(folder, &format!("{part}-images"), 3)?,
        idx::read(folder, &format!("{part}-labels"), 1)?,
    );
    let needed: [usize; 3] = [labels.data.len(), SIDE, SIDE];
    ensure!(
        pictures.shape == needed,
        "the tensor {part}-images in {} is {:?}, and its labels need {needed:?}",
        pictures.path.display(),
        pictures.shape
    );
    ensure!(
        labels
            .data
            .iter()
            .all(|&label| usize::from(label) < CLASSES),
        "the tensor {part}-labels in {} has a label above 9",
        labels.path.display()
    );
    Ok([pictures, labels])
}

/// The pictures from 0 to 1, and their labels.
fn upload([pictures, labels]: [Idx; 2]) -> Result<[Tensor; 2]> {
    let pictures: Tensor = Tensor::from_slice(&pictures.data, &pictures.shape)?
        .to_dtype(DType::F32)?
        .div(255.0)?;
    Ok([
        pictures.unsqueeze(1)?,
        Tensor::from_slice(&labels.data, &labels.shape)?.to_dtype(DType::I64)?,
    ])
}

fn accuracy(model: &Sequential, [pictures, labels]: &[Tensor; 2]) -> gpustd_nn::Result<f32> {
    let guesses: Vec<Tensor> = pictures
        .split(0, 1000)?
        .iter()
        .map(|some| model.forward(some)?.argmax(1))
        .collect::<Result<_, _>>()?;
    Tensor::cat(&guesses.iter().collect::<Vec<&Tensor>>(), 0)?
        .eq(labels)?
        .to_dtype(DType::F32)?
        .mean_all()?
        .item()
}

fn main() -> Result<()> {
    let (options, start): (Options, Instant) = (Options::parse(), Instant::now());
    eprintln!("Reading {}", options.data.display());
    gpustd_nn::seed(options.seed);
    // Unpacking the files takes about as long as starting the device.
    let (data, model) = std::thread::scope(|scope| {
        let data = scope
            .spawn(|| anyhow::Ok((read(&options.data, "train")?, read(&options.data, "t10k")?)));
        let model: Result<Sequential> = build(options.network);
        (data.join().expect("reading does not panic"), model)
    });
    let ((train, test), model) = (data?, model?);
    let ([pictures, labels], test) = (upload(train)?, upload(test)?);
    let mut optimizer: Optimizer =
        Optimizer::new(&model, Rule::ADAMW, schedule::constant(options.rate))?;
    let (dtype, mut is_reached): (DType, bool) =
        (if options.f32 { DType::F32 } else { DType::BF16 }, false);
    for epoch in 1..=options.epochs {
        let batches: Vec<Tensor> =
            Tensor::randperm(labels.len())?.split(0, options.batch.into())?;
        for (index, batch) in batches.iter().enumerate() {
            let loss: Tensor = autocast(dtype, || {
                model
                    .forward(&pictures.index_select(0, batch)?)?
                    .cross_entropy(&labels.index_select(0, batch)?)
            })?;
            loss.backward()?;
            optimizer.step()?;
            if index % 50 == 0 {
                eprintln!(
                    "epoch {epoch}, batch {index} of {}: loss {:.4}",
                    batches.len(),
                    loss.item::<f32>()?
                );
            }
        }
        let accuracy: f32 = no_grad(|| autocast(dtype, || accuracy(&model, &test)))?;
        println!(
            "epoch {epoch}: accuracy {accuracy:.4} after {:.2} s",
            start.elapsed().as_secs_f64()
        );
        is_reached = options.until.is_some_and(|wanted| accuracy >= wanted);
        if is_reached {
            break;
        }
    }
    if let Some(path) = &options.save {
        model.save(path)?;
    }
    match options.until {
        Some(wanted) if !is_reached => bail!(
            "{} epochs did not reach an accuracy of {wanted}",
            options.epochs
        ),
        _ => Ok(()),
    }
}

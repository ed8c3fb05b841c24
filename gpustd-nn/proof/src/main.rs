//! Checks gpustd-nn's gradients by finite differences, and computes what `compare.py` checks against PyTorch.

mod cases;
mod models;
mod operations;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use gpustd_nn::{load_tensors, save_tensors};
use models::Tensors;

/// Each but the first reads FOLDER/inputs.safetensors, if it has inputs, and writes FOLDER/outputs.safetensors.
#[derive(Parser)]
enum Command {
    /// Checks every operation's gradient by finite differences, and half floats against f32.
    Gradients,
    Operations {
        folder: PathBuf,
    },
    Layers {
        folder: PathBuf,
    },
    Gpt2 {
        folder: PathBuf,
    },
    Resnet {
        folder: PathBuf,
    },
}

const OUTPUTS: &str = "outputs.safetensors";

fn compute(folder: &Path, model: fn(&Path, &Tensors) -> Result<Tensors>) -> Result<()> {
    let outputs: Tensors = model(folder, &load_tensors(&folder.join("inputs.safetensors"))?)?;
    Ok(save_tensors(&folder.join(OUTPUTS), &outputs)?)
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Gradients => operations::check(),
        Command::Operations { folder } => operations::write(&folder.join(OUTPUTS)),
        Command::Layers { folder } => compute(&folder, models::layers),
        Command::Gpt2 { folder } => compute(&folder, models::gpt2),
        Command::Resnet { folder } => compute(&folder, models::resnet),
    }
}

//! Trains GPT-2 on a text, from random weights or from a model's.

mod chart;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use gpt2::{Config, Gpt2};
use gpustd_nn::{DType, Optimizer, Tensor};

/// Trains GPT-2 on a text.
#[derive(Parser)]
struct Options {
    /// A file of UTF-8.
    text: PathBuf,
    /// The folder for the model, its checkpoint and loss.svg. Training resumes from a checkpoint that is there.
    #[arg(long, default_value = "trained")]
    out: PathBuf,
    /// A model's folder to fine-tune. The default is OpenAI's model, which is fetched once.
    #[arg(long)]
    model: Option<PathBuf>,
    /// Starts from random weights, with this many layers and as many heads. OpenAI's model has 12.
    #[arg(long, conflicts_with = "model", value_parser = value_parser!(u8).range(1..=48))]
    scratch: Option<u8>,
    #[arg(long, default_value_t = 200)]
    steps: u64,
    /// Stops early, after this step. Run it again to go on.
    #[arg(long)]
    pause_at: Option<u64>,
    /// The pieces of text in a step.
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u16).range(1..))]
    batch: u16,
    /// The tokens in a piece. Multiples of 128 are fastest.
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u16).range(1..))]
    context: u16,
    /// The highest learning rate.
    #[arg(long, default_value_t = 1e-4)]
    rate: f32,
    /// Decides the random weights, and the pieces.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Computes in f32, not bf16.
    #[arg(long)]
    f32: bool,
}

const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(300);

fn read_tokens(path: &Path) -> Result<Tensor> {
    let text: String =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    eprintln!("Cutting {} bytes into tokens", text.len());
    let text: String = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let tokens: Vec<i64> = tiktoken_rs::r50k_base()?
        .encode_with_special_tokens(&text)
        .into_iter()
        .map(i64::from)
        .collect();
    Ok(Tensor::from_slice(&tokens, &[tokens.len()])?)
}

fn main() -> Result<()> {
    let options: Options = Options::parse();
    let (text, batch, context): (Tensor, usize, usize) = (
        read_tokens(&options.text)?,
        options.batch.into(),
        options.context.into(),
    );
    ensure!(
        text.len() > context,
        "{} has {} tokens, and --context {context} needs more",
        options.text.display(),
        text.len()
    );
    gpustd_nn::seed(options.seed);
    let model: Gpt2 = match options.scratch.map(usize::from) {
        Some(size) => Gpt2::new(Config {
            n_layer: size,
            n_head: size,
            n_embd: 64 * size,
            ..Config::SMALL
        })?,
        None => Gpt2::read(&options.model.map_or_else(gpt2::pretrained, Ok)?)?,
    };
    ensure!(
        context <= model.config.n_positions,
        "--context may be {} at most",
        model.config.n_positions
    );
    let (mut optimizer, checkpoint): (Optimizer, PathBuf) = (
        gpt2::optimizer(&model, options.rate, options.steps)?,
        options.out.join("checkpoint.safetensors"),
    );
    fs::create_dir_all(&options.out)
        .with_context(|| format!("cannot make {}", options.out.display()))?;
    if checkpoint.exists() {
        optimizer.load_checkpoint(&checkpoint)?;
        eprintln!(
            "Resuming after step {}, with the weights and the random state of {}",
            optimizer.steps(),
            checkpoint.display()
        );
    }
    let mut losses: chart::Losses = chart::Losses::open(&options.out, optimizer.steps())?;
    let (end, mut saved): (u64, Instant) = (
        options.steps.min(options.pause_at.unwrap_or(u64::MAX)),
        Instant::now(),
    );
    while optimizer.steps() < end {
        let start: Instant = Instant::now();
        let places: Tensor = Tensor::randint(text.len() - context, &[batch, 1])?
            .add(&Tensor::arange(0..context as i64 + 1)?)?;
        let dtype: DType = if options.f32 { DType::F32 } else { DType::BF16 };
        let loss: f32 = gpt2::train_step(
            &model,
            &mut optimizer,
            &text.index_select(0, &places)?,
            dtype,
        )?
        .item()?;
        let speed: f64 = (batch * context) as f64 / start.elapsed().as_secs_f64();
        println!(
            "step {} of {}: loss {loss:.4}, {speed:.0} tokens/s",
            optimizer.steps(),
            options.steps
        );
        ensure!(
            loss.is_finite(),
            "training has diverged; try a lower --rate"
        );
        losses.push(loss)?;
        if optimizer.steps() == end || saved.elapsed() > BETWEEN_CHECKPOINTS {
            optimizer.save_checkpoint(&checkpoint)?;
            losses.draw()?;
            saved = Instant::now();
        }
    }
    model.write(&options.out)?;
    println!("The model and loss.svg are in {}", options.out.display());
    Ok(())
}

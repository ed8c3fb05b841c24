//! Continues a text with GPT-2, and prints each token as it comes.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use gpt2::{END_OF_TEXT, Generator, Gpt2};
use gpustd_nn::DType;
use tiktoken_rs::CoreBPE;

/// Continues a text with GPT-2.
#[derive(Parser)]
struct Options {
    prompt: String,
    /// A folder with config.json and model.safetensors. The default is OpenAI's model, which is fetched once.
    #[arg(long)]
    model: Option<PathBuf>,
    /// The most tokens to add.
    #[arg(long, default_value_t = 64)]
    tokens: usize,
    /// At 0 it takes the likeliest token. Above that it samples; try 0.8.
    #[arg(long, default_value_t = 0.0)]
    temperature: f32,
    /// Decides the samples.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Computes in f32, not bf16. That is much slower.
    #[arg(long)]
    f32: bool,
}

fn main() -> Result<()> {
    let options: Options = Options::parse();
    ensure!(
        options.temperature == 0.0 || (1e-3..=1e3).contains(&options.temperature),
        "the temperature must be 0, or from 0.001 to 1,000"
    );
    let folder: PathBuf = options.model.map_or_else(gpt2::pretrained, Ok)?;
    let (tokenizer, model) = std::thread::scope(|scope| {
        let tokenizer = scope.spawn(tiktoken_rs::r50k_base);
        let model: Result<Gpt2> = Gpt2::read(&folder);
        (tokenizer.join().expect("the tokenizer is built in"), model)
    });
    let (tokenizer, model): (CoreBPE, Gpt2) = (tokenizer?, model?);
    let mut tokens: Vec<u32> = if options.prompt.is_empty() {
        vec![END_OF_TEXT]
    } else {
        tokenizer.encode_with_special_tokens(&options.prompt)
    };
    let room: usize = model.config.n_positions;
    ensure!(
        options.tokens.saturating_add(tokens.len()) <= room,
        "the prompt's {} tokens and {} more do not fit the model's {room}",
        tokens.len(),
        options.tokens
    );
    let mut generator: Generator =
        Generator::new(model, if options.f32 { DType::F32 } else { DType::BF16 })?;
    gpustd_nn::seed(options.seed);
    let (mut out, start, mut count) = (stdout().lock(), Instant::now(), 0);
    write!(out, "{}", options.prompt)?;
    while count < options.tokens {
        tokens = vec![generator.next(&tokens, options.temperature)?];
        if tokens == [END_OF_TEXT] {
            break;
        }
        // A token may end within a character, so it goes out as bytes.
        out.write_all(&tokenizer.decode_bytes(&tokens)?)?;
        out.flush()?;
        count += 1;
    }
    writeln!(out)?;
    eprintln!("{count} tokens in {:.3} s", start.elapsed().as_secs_f64());
    Ok(())
}

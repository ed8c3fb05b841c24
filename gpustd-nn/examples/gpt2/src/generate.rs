//! Making text, a token at a time.

use anyhow::{Result, ensure};
use gpustd_nn::{DType, KvCache, Module, Tensor, no_grad};

use crate::decoder::Decoder;
use crate::model::{Config, Gpt2};

enum Engine {
    /// The model's own operations, which take some hundred launches for a token.
    Tensors(Gpt2, Vec<KvCache>),
    Fused(Box<Decoder>),
}

/// One text, which grows.
pub struct Generator {
    engine: Engine,
    config: Config,
    len: usize,
}

impl Generator {
    /// In `bf16` it uses the [`Decoder`], if the model fits that.
    pub fn new(model: Gpt2, dtype: DType) -> Result<Self> {
        let config: Config = model.config;
        let engine: Engine = if dtype == DType::BF16 && Decoder::fits(&config) {
            Engine::Fused(Box::new(Decoder::new(&model)?))
        } else {
            model.convert(dtype)?;
            Engine::Tensors(model, vec![KvCache::default(); config.n_layer])
        };
        Ok(Self {
            engine,
            config,
            len: 0,
        })
    }

    /// Starts a new text.
    pub fn clear(&mut self) {
        self.len = 0;
        if let Engine::Tensors(_, caches) = &mut self.engine {
            caches.fill(KvCache::default());
        }
    }

    /// Adds tokens to the text, and chooses the one to follow them: the likeliest at a temperature of 0, or else by chance.
    pub fn next(&mut self, tokens: &[u32], temperature: f32) -> Result<u32> {
        let Config {
            n_positions,
            vocab_size,
            ..
        } = self.config;
        ensure!(
            (1..=n_positions - self.len).contains(&tokens.len()),
            "the model takes from 1 to {n_positions} tokens"
        );
        ensure!(
            tokens.iter().all(|&token| (token as usize) < vocab_size),
            "the model has only {vocab_size} kinds of token"
        );
        let start: usize = self.len;
        self.len += tokens.len();
        match &mut self.engine {
            Engine::Fused(decoder) => decoder.next(start, tokens, temperature),
            Engine::Tensors(model, caches) => no_grad(|| {
                let tokens: Vec<i64> = tokens.iter().map(|&token| token.into()).collect();
                let last: Tensor = model
                    .features(&Tensor::from_slice(&tokens, &[1, tokens.len()])?, caches)?
                    .select(1, -1)?;
                let logits: Tensor = last
                    .linear(&model.wte.weight.get(), None)?
                    .to_dtype(DType::F32)?;
                let choice = if temperature == 0.0 {
                    logits.argmax(-1)
                } else {
                    logits.div(f64::from(temperature))?.sample_logits()
                };
                Ok(choice?.item::<i64>()? as u32)
            }),
        }
    }
}

//! The model, with the names that transformers gives its parameters.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use gpustd_nn::layers::{Embedding, LayerNorm};
use gpustd_nn::{DType, KvCache, Layer, Mask, Module, Parameter, Result, Tensor, module};
use serde::{Deserialize, Serialize};

/// What `config.json` says.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(tag = "model_type", rename = "gpt2")]
pub struct Config {
    pub vocab_size: usize,
    pub n_positions: usize,
    pub n_embd: usize,
    pub n_layer: usize,
    pub n_head: usize,
    pub layer_norm_epsilon: f32,
}

impl Config {
    /// The model with 124 million parameters.
    pub const SMALL: Self = Self {
        vocab_size: 50_257,
        n_positions: 1024,
        n_embd: 768,
        n_layer: 12,
        n_head: 12,
        layer_norm_epsilon: 1e-5,
    };

    fn norm(&self) -> Result<LayerNorm> {
        let mut norm: LayerNorm = LayerNorm::new(self.n_embd)?;
        norm.epsilon = self.layer_norm_epsilon;
        Ok(norm)
    }
}

const DEVIATION: f64 = 0.02;

/// A linear layer whose weight is `[inputs, outputs]`.
pub(crate) struct Projection {
    pub weight: Parameter,
    pub bias: Parameter,
}

impl Projection {
    fn new(inputs: usize, outputs: usize, deviation: f64) -> Result<Self> {
        let weight: Parameter =
            Parameter::new(&Tensor::randn(&[inputs, outputs])?.mul(deviation)?)?;
        Ok(Self {
            weight,
            bias: Parameter::new(&Tensor::zeros(&[outputs], DType::F32)?)?,
        })
    }

    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.linear(&self.weight.get().t()?, Some(&self.bias.get()))
    }
}

pub(crate) struct Attention {
    pub c_attn: Projection,
    pub c_proj: Projection,
}

pub(crate) struct Mlp {
    pub c_fc: Projection,
    pub c_proj: Projection,
}

pub(crate) struct Block {
    pub ln_1: LayerNorm,
    pub attn: Attention,
    pub ln_2: LayerNorm,
    pub mlp: Mlp,
}

impl Block {
    fn new(config: &Config) -> Result<Self> {
        // What is added to the residual stream starts smaller in a deeper model.
        let (width, added): (usize, f64) = (
            config.n_embd,
            DEVIATION / (2.0 * config.n_layer as f64).sqrt(),
        );
        Ok(Self {
            ln_1: config.norm()?,
            attn: Attention {
                c_attn: Projection::new(width, 3 * width, DEVIATION)?,
                c_proj: Projection::new(width, width, added)?,
            },
            ln_2: config.norm()?,
            mlp: Mlp {
                c_fc: Projection::new(width, 4 * width, DEVIATION)?,
                c_proj: Projection::new(4 * width, width, added)?,
            },
        })
    }

    fn forward(&self, x: &Tensor, heads: usize, cache: Option<&mut KvCache>) -> Result<Tensor> {
        let packed: Tensor = self.attn.c_attn.forward(&self.ln_1.forward(x)?)?;
        let x: Tensor = x.add(&self.attn.c_proj.forward(&packed.self_attention(
            heads,
            Mask::Causal,
            cache,
        )?)?)?;
        let hidden: Tensor = self
            .mlp
            .c_fc
            .forward(&self.ln_2.forward(&x)?)?
            .gelu_tanh()?;
        x.add(&self.mlp.c_proj.forward(&hidden)?)
    }
}

pub struct Gpt2 {
    pub config: Config,
    pub(crate) wte: Embedding,
    pub(crate) wpe: Embedding,
    pub(crate) h: Vec<Block>,
    pub(crate) ln_f: LayerNorm,
}

module!(Projection { weight, bias });
module!(Attention { c_attn, c_proj });
module!(Mlp { c_fc, c_proj });
module!(Block {
    ln_1,
    attn,
    ln_2,
    mlp
});
module!(Gpt2 { wte, wpe, h, ln_f });

impl Gpt2 {
    /// With random weights.
    pub fn new(config: Config) -> Result<Self> {
        let table = |count: usize| {
            let table: Embedding = Embedding::new(count, config.n_embd)?;
            table
                .weight
                .set(&table.weight.get().mul(DEVIATION)?)
                .map(|()| table)
        };
        let (wte, wpe): (Embedding, Embedding) =
            (table(config.vocab_size)?, table(config.n_positions)?);
        let h: Vec<Block> = (0..config.n_layer)
            .map(|_| Block::new(&config))
            .collect::<Result<_>>()?;
        Ok(Self {
            config,
            wte,
            wpe,
            h,
            ln_f: config.norm()?,
        })
    }

    /// Reads a folder with `config.json` and `model.safetensors`, as transformers saves it.
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join("config.json");
        let config: Config = hub::read_json(&path)?;
        let is_sound: bool = config.n_embd <= 1 << 16
            && config.n_embd.is_multiple_of(config.n_head)
            && (1..=1 << 10).contains(&config.n_layer);
        ensure!(
            is_sound && config.n_embd > 0,
            "{} describes no GPT-2: {config:?}",
            path.display()
        );
        let model: Self = Self::new(config)?;
        model.load_renamed(&folder.join("model.safetensors"), &|name| {
            // Some files have each layer's causal mask, and a copy of the tokens' table.
            let is_spare: bool = name.ends_with(".attn.bias")
                || name.ends_with(".masked_bias")
                || name == "lm_head.weight";
            (!is_spare).then(|| name.trim_start_matches("transformer.").to_owned())
        })?;
        Ok(model)
    }

    /// Writes such a folder.
    pub fn write(&self, folder: &Path) -> anyhow::Result<()> {
        let (path, text) = (
            folder.join("config.json"),
            serde_json::to_string_pretty(&self.config)?,
        );
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(self.save(&folder.join("model.safetensors"))?)
    }

    /// The last layer's output for `[batch, tokens]`. There is a cache for each layer, or none.
    pub(crate) fn features(&self, tokens: &Tensor, caches: &mut [KvCache]) -> Result<Tensor> {
        let start: usize = caches.first().map_or(0, KvCache::len);
        let words: Tensor = self.wte.forward(tokens)?;
        let mut x: Tensor = words.add(
            &self
                .wpe
                .weight
                .get()
                .narrow(0, start, tokens.size(1)?)?
                .to_dtype(words.dtype())?,
        )?;
        for (index, block) in self.h.iter().enumerate() {
            x = block.forward(&x, self.config.n_head, caches.get_mut(index))?;
        }
        self.ln_f.forward(&x)
    }

    /// For each of `[batch, tokens]`, the logits of the token after it.
    pub fn logits(&self, tokens: &Tensor) -> Result<Tensor> {
        self.features(tokens, &mut [])?
            .linear(&self.wte.weight.get(), None)
    }

    /// The mean loss of foretelling each of `[batch, tokens]` but the first.
    pub fn loss(&self, tokens: &Tensor) -> Result<Tensor> {
        let len: usize = tokens.size(1)?.saturating_sub(1);
        self.features(&tokens.narrow(1, 0, len)?, &mut [])?
            .linear_cross_entropy(&self.wte.weight.get(), &tokens.narrow(1, 1, len)?)
    }
}

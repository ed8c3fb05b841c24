//! Lays out a model for the kernel in `step`, and launches that.

use anyhow::{Result, ensure};
use gpustd::host::{Buffer, Device, Shape};
use gpustd_nn::layers::LayerNorm;
use gpustd_nn::{DType, Parameter, Tensor, next_seed, no_grad};

use crate::model::{Config, Gpt2, Projection};
use crate::step::areas::{AREA, PHASES, UNSET, prepare};
use crate::step::numbers::{Eight, pack};
use crate::step::step;
use crate::step::task::{HEAD, Job, Kind, LANES, SLAB_ROWS, Task, WIDTH};

/// Two for each multiprocessor of an H100. Any number works.
const BLOCKS: u32 = 264;
const SLAB_LEN: usize = SLAB_ROWS * WIDTH;

fn value(parameter: &Parameter) -> gpustd_nn::Result<Tensor> {
    parameter.get().to_dtype(DType::F32)
}

/// The tasks, with each phase's weights and biases.
#[derive(Default)]
struct Plan {
    tasks: Vec<Task>,
    weights: Vec<Tensor>,
    biases: Vec<Tensor>,
    slabs: u32,
}

impl Plan {
    fn add_phase(&mut self, kind: Kind, layer: usize, count: usize, slab: impl Fn(u32) -> u32) {
        let phase: u32 = self.tasks.last().map_or(0, |last| last.phase + 1);
        self.tasks.extend((0..count as u32).map(|index| Task {
            kind,
            layer: layer as u32,
            index,
            slab: slab(index),
            phase,
        }));
    }

    /// The weight is `[outputs, inputs]`. A norm's own weight and bias are worked into it.
    fn add_matrix(
        &mut self,
        kind: Kind,
        layer: usize,
        norm: Option<&LayerNorm>,
        mut weight: Tensor,
        mut bias: Tensor,
    ) -> Result<()> {
        if let Some(norm) = norm {
            bias = bias.add(&weight.mul(&value(&norm.bias)?)?.sum(&[1])?)?;
            weight = weight.mul(&value(&norm.weight)?)?;
        }
        let rows: usize = if kind == Kind::Contract {
            SLAB_ROWS / 4
        } else {
            SLAB_ROWS
        };
        let (count, first): (usize, u32) = (bias.len().div_ceil(rows), self.slabs);
        let spare: usize = count * rows - bias.len();
        self.weights.push(
            weight
                .pad(1, 0, SLAB_LEN / rows - weight.size(1)?)?
                .pad(0, 0, spare)?
                .contiguous()?,
        );
        self.biases
            .push(
                bias.pad(0, 0, spare)?
                    .reshape(&[count, rows])?
                    .pad(1, 0, SLAB_ROWS - rows)?,
            );
        self.add_phase(kind, layer, count, |index| first + index);
        self.slabs += count as u32;
        Ok(())
    }

    fn add_projection(
        &mut self,
        kind: Kind,
        layer: usize,
        norm: Option<&LayerNorm>,
        projection: &Projection,
    ) -> Result<()> {
        self.add_matrix(
            kind,
            layer,
            norm,
            value(&projection.weight)?.t()?,
            value(&projection.bias)?,
        )
    }

    fn new(model: &Gpt2) -> Result<Self> {
        let mut plan: Self = Self::default();
        plan.add_phase(Kind::Embed, 0, 1, |_| 0);
        for (layer, block) in model.h.iter().enumerate() {
            plan.add_projection(Kind::Project, layer, Some(&block.ln_1), &block.attn.c_attn)?;
            plan.add_phase(Kind::Attend, layer, model.config.n_head, |_| 0);
            plan.add_projection(Kind::Mix, layer, None, &block.attn.c_proj)?;
            plan.add_projection(Kind::Expand, layer, Some(&block.ln_2), &block.mlp.c_fc)?;
            plan.add_projection(Kind::Contract, layer, None, &block.mlp.c_proj)?;
        }
        let no_bias: Tensor = Tensor::zeros(&[model.config.vocab_size], DType::F32)?;
        plan.add_matrix(
            Kind::Choose,
            0,
            Some(&model.ln_f),
            value(&model.wte.weight)?,
            no_bias,
        )?;
        Ok(plan)
    }
}

struct Scratch {
    areas: Buffer<u32>,
    tally: Buffer<u64>,
}

/// GPT-2 for one text, with one large kernel for each token. Its weights and its cache are `bf16`, and all else is `f32`.
pub struct Decoder {
    config: Config,
    tasks: Buffer<Task>,
    slabs: Buffer<Eight>,
    biases: Tensor,
    /// The tokens' table, and then the positions'.
    tables: Tensor,
    past: Buffer<Eight>,
    /// What the next step works in, and what the last one did.
    scratch: [Scratch; 2],
    logits: Buffer<f32>,
}

impl Decoder {
    pub fn fits(config: &Config) -> bool {
        config.n_embd <= WIDTH && config.n_embd == config.n_head * HEAD
    }

    pub fn new(model: &Gpt2) -> Result<Self> {
        let (config, device): (Config, Device) = (model.config, Device::get()?);
        ensure!(
            Self::fits(&config),
            "the decoder takes heads of {HEAD} numbers, and up to {WIDTH} in all"
        );
        no_grad(|| {
            let plan: Plan = Plan::new(model)?;
            let (mut slabs, mut first): (Buffer<Eight>, usize) = (
                Buffer::unfilled(device, plan.slabs as usize * SLAB_LEN / 8)?,
                0,
            );
            for weight in &plan.weights {
                let len: usize = weight.len() / 8;
                pack::launch(
                    Shape::cover(len, 256),
                    &weight.as_slice::<f32>()?,
                    &mut slabs.view_mut(first..first + len)?,
                )
                .detach()?;
                first += len;
            }
            let present: usize = config.n_layer * 3 * config.n_embd;
            let scratch = || -> Result<Scratch> {
                Ok(Scratch {
                    areas: Buffer::filled(device, UNSET, (1 + PHASES * config.n_layer) * AREA)?,
                    tally: Buffer::filled(device, 0, 2)?,
                })
            };
            Ok(Self {
                config,
                tasks: Buffer::from_slice(device, &plan.tasks)?,
                slabs,
                biases: Tensor::cat(&plan.biases.iter().collect::<Vec<&Tensor>>(), 0)?,
                tables: Tensor::cat(&[&value(&model.wte.weight)?, &value(&model.wpe.weight)?], 0)?,
                past: Buffer::unfilled(device, config.n_positions * present / 8)?,
                scratch: [scratch()?, scratch()?],
                logits: Buffer::unfilled(device, config.vocab_size)?,
            })
        })
    }

    /// Takes in tokens from position `start`, which is 0 or follows the last ones, and chooses the next.
    pub fn next(&mut self, start: usize, tokens: &[u32], temperature: f32) -> Result<u32> {
        let Config {
            n_embd,
            n_layer,
            n_positions,
            vocab_size,
            layer_norm_epsilon,
            ..
        } = self.config;
        // A lane that failed would leave other blocks waiting.
        ensure!(
            start + tokens.len() <= n_positions
                && tokens.iter().all(|&token| (token as usize) < vocab_size),
            "the tokens do not fit the model"
        );
        let row: usize = self.past.len() / n_positions;
        for (position, &token) in (start..).zip(tokens) {
            let [own, next] = &mut self.scratch;
            let skipped: usize = if position + 1 < start + tokens.len() {
                vocab_size.div_ceil(SLAB_ROWS)
            } else {
                0
            };
            let job = Job {
                width: n_embd as u32,
                layers: n_layer as u32,
                epsilon: layer_norm_epsilon,
                token,
                position: position as u32,
                temperature,
                seed: next_seed(),
            };
            step::launch(
                Shape::new(BLOCKS, LANES as u32),
                job,
                &self.tasks.view(..self.tasks.len() - skipped)?,
                &self.slabs,
                &self.biases.as_slice::<f32>()?,
                &self.tables.as_slice::<f32>()?,
                &self.past.view(..position * row)?,
                &mut own.areas,
                &mut self.logits,
                &mut own.tally,
            )
            .detach()?;
            // It is launched while the step runs.
            prepare::launch(
                Shape::cover(next.areas.len() / 4, 256),
                n_embd as u32,
                &own.areas,
                &mut self.past.view_mut(position * row..(position + 1) * row)?,
                &mut next.areas,
                &mut next.tally,
            )
            .detach()?;
            self.scratch.swap(0, 1);
        }
        gpustd_nn::synchronize()?;
        Ok(!(self.scratch[1].tally.to_vec()?[0] as u32))
    }

    /// What the last choice was made from.
    pub fn logits(&self) -> Result<Vec<f32>> {
        Ok(self.logits.to_vec()?)
    }
}

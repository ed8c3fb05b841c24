//! Optimisers, and checkpoints of their training.

use std::path::Path;

use gpustd::host::Shape;
use gpustd_nn_kernels::reduce::add_squares;
use gpustd_nn_kernels::run::RUN;
use gpustd_nn_kernels::update::{AdamW, Sgd, adamw, sgd};

use crate::dtype::{DType, with_type};
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::module::Module;
use crate::parameter::Parameter;
use crate::storage::lock;
use crate::tensor::{Tensor, cover};
use crate::{random, weights};

/// A checkpoint's tensor with the random state, the steps, and each parameter's steps. Its name has the format's number.
const COUNTERS: &str = "checkpoint_1.counters";

/// How gradients become steps. The formulas are PyTorch's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rule {
    /// Gradient descent. Weight decay is added to the gradient.
    Sgd {
        /// The share of the last step that goes into the next.
        momentum: f32,
    },
    /// Adam, with weight decay that is kept apart from the gradient.
    AdamW {
        /// The share that is kept of the averages of the gradient, and of its square.
        betas: [f64; 2],
        /// Added to the root of the second average.
        epsilon: f32,
    },
}

impl Rule {
    /// AdamW with the usual numbers: betas of 0.9 and 0.999, and an epsilon of 1e-8.
    pub const ADAMW: Self = Self::AdamW {
        betas: [0.9, 0.999],
        epsilon: 1e-8,
    };

    fn states(self) -> &'static [&'static str] {
        match self {
            Self::Sgd { .. } => &["momentum_buffer"],
            Self::AdamW { .. } => &["exp_avg", "exp_avg_sq"],
        }
    }
}

struct Slot {
    name: String,
    parameter: Parameter,
    decay: f32,
    steps: u64,
    /// The rule's `f32` tensors. None if the parameter was not trained when the optimiser was made.
    states: Vec<Parameter>,
}

/// Trains a model's parameters on the device. A step waits for nothing.
pub struct Optimizer {
    rule: Rule,
    schedule: Box<dyn Fn(u64) -> f32 + Send + Sync>,
    max_norm: Option<f32>,
    steps: u64,
    slots: Vec<Slot>,
}

impl Optimizer {
    /// For the parameters that are trained now, without weight decay or clipping. See [`schedule`](crate::schedule).
    pub fn new(
        model: &(impl Module + ?Sized),
        rule: Rule,
        schedule: impl Fn(u64) -> f32 + Send + Sync + 'static,
    ) -> Result<Self> {
        let is_valid: bool = match rule {
            Rule::Sgd { momentum } => (0.0..=1.0).contains(&momentum),
            Rule::AdamW { betas, epsilon } => {
                betas.iter().all(|beta| (0.0..1.0).contains(beta)) && epsilon > 0.0
            }
        };
        require!(
            is_valid,
            "Optimizer::new",
            "{rule:?} has a number out of its range"
        );
        let mut slots: Vec<Slot> = Vec::new();
        for (name, parameter) in model.parameters() {
            let value: Tensor = parameter.get();
            let states = rule.states().iter().filter(|_| value.needs_grad());
            let states =
                states.map(|_| Ok(Parameter::fixed(&Tensor::zeros(value.shape(), DType::F32)?)));
            slots.push(Slot {
                name,
                parameter,
                decay: 0.0,
                steps: 0,
                states: states.collect::<Result<_>>()?,
            });
        }
        Ok(Self {
            rule,
            schedule: Box::new(schedule),
            max_norm: None,
            steps: 0,
            slots,
        })
    }

    /// Sets each parameter's weight decay, from its name and its value.
    #[must_use]
    pub fn weight_decay(mut self, decay: impl Fn(&str, &Tensor) -> f32) -> Self {
        self.slots
            .iter_mut()
            .for_each(|slot| slot.decay = decay(&slot.name, &slot.parameter.get()));
        self
    }

    /// Scales the gradients down before each step, if their norm taken together is above `max_norm`.
    pub fn clip(self, max_norm: f32) -> Result<Self> {
        require!(max_norm > 0.0, "clip", "the norm is {max_norm}");
        Ok(Self {
            max_norm: Some(max_norm),
            ..self
        })
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The learning rate of the next step.
    pub fn rate(&self) -> f32 {
        (self.schedule)(self.steps)
    }

    /// The leaves that it trains.
    pub(crate) fn leaves(&self) -> impl Iterator<Item = Tensor> {
        self.slots
            .iter()
            .filter(|slot| !slot.states.is_empty())
            .map(|slot| slot.parameter.get())
    }

    /// The norm of all gradients taken together, before any clipping.
    pub fn gradient_norm(&self) -> Result<Tensor> {
        let gradients: Vec<Tensor> = self.leaves().filter_map(|leaf| leaf.grad()).collect();
        let blocks = |gradient: &Tensor| gradient.len().div_ceil(4 * 256 * RUN).clamp(1, 1024);
        let (mut shares, mut first) = (
            Tensor::unfilled::<f32>(Layout::new(
                "gradient_norm",
                &[gradients.iter().map(blocks).sum()],
            )?)?,
            0,
        );
        for gradient in &gradients {
            let (gradient, count, mut all) = (
                gradient.contiguous()?,
                blocks(gradient),
                shares.elements_mut::<f32>(),
            );
            let (grid, mut out) = (
                Shape::new(count as u32, 256),
                all.view_mut(first..first + count)?,
            );
            with_type!(float T = gradient.dtype() => add_squares::<T>::launch(grid, &gradient.elements::<T>(), &mut out)).detach()?;
            first += count;
        }
        shares.sum_all()?.sqrt()
    }

    /// Drops the gradients, as `step` does.
    pub fn zero_grad(&self) {
        self.leaves().for_each(|leaf| _ = leaf.take_grad());
    }

    /// Updates each parameter that has a gradient, and drops that gradient.
    pub fn step(&mut self) -> Result<()> {
        let rate: f32 = self.rate();
        require!(
            rate >= 0.0 && rate.is_finite(),
            "step",
            "the schedule gives the rate {rate} for step {}",
            self.steps
        );
        let clip = |most: f32| {
            self.gradient_norm()?
                .affine(1.0 / f64::from(most), 1e-6 / f64::from(most))?
                .clamp(1.0, f64::INFINITY)?
                .powf(-1.0)
        };
        let clip: Tensor = Tensor::f32_or_empty(self.max_norm.map(clip).transpose()?.as_ref())?;
        for slot in self.slots.iter_mut().filter(|slot| !slot.states.is_empty()) {
            let gradient: Option<Tensor> = slot.parameter.get().take_grad();
            if let Some(gradient) = gradient {
                slot.update(self.rule, rate, &clip, &gradient.contiguous()?)?;
            }
        }
        self.steps += 1;
        Ok(())
    }

    fn checkpoint(&self) -> Result<Vec<(String, Parameter)>> {
        let counters = random::STATE
            .get()
            .into_iter()
            .chain([self.steps])
            .chain(self.slots.iter().map(|slot| slot.steps));
        let counters: Vec<i64> = counters.map(u64::cast_signed).collect();
        let mut all: Vec<(String, Parameter)> = vec![(
            COUNTERS.to_owned(),
            Parameter::fixed(&Tensor::from_slice(&counters, &[counters.len()])?),
        )];
        for Slot {
            name,
            parameter,
            states,
            ..
        } in &self.slots
        {
            all.push((format!("model.{name}"), parameter.clone()));
            all.extend(
                self.rule
                    .states()
                    .iter()
                    .zip(states)
                    .map(|(state, own)| (format!("optimizer.{name}.{state}"), own.clone())),
            );
        }
        Ok(all)
    }

    /// Writes the model's parameters, this optimiser's state and this thread's random state to a safetensors file, which is
    /// replaced in one step.
    pub fn save_checkpoint(&self, path: &Path) -> Result<()> {
        weights::save(path, &self.checkpoint()?)
    }

    /// Restores all that. With the same rule, schedule and data, training then goes on bit for bit as it would have.
    pub fn load_checkpoint(&mut self, path: &Path) -> Result<()> {
        let all: Vec<(String, Parameter)> = self.checkpoint()?;
        weights::load(path, &all, &|name| Some(name.to_owned()))?;
        let counters: Vec<u64> = all[0]
            .1
            .get()
            .to_vec::<i64>()?
            .into_iter()
            .map(i64::cast_unsigned)
            .collect();
        random::STATE.set([counters[0], counters[1]]);
        self.steps = counters[2];
        self.slots
            .iter_mut()
            .zip(&counters[3..])
            .for_each(|(slot, &steps)| slot.steps = steps);
        self.zero_grad();
        Ok(())
    }
}

impl Slot {
    /// The kernel changes the parameter's memory in place, unless some tensor still has the old value.
    fn update(&mut self, rule: Rule, rate: f32, clip: &Tensor, gradient: &Tensor) -> Result<()> {
        let mut changed: Vec<_> = self
            .states
            .iter()
            .chain([&self.parameter])
            .map(|own| lock(&own.0))
            .collect();
        changed
            .iter_mut()
            .try_for_each(|tensor| tensor.make_unique())?;
        self.steps += 1;
        let (grid, clip, decay) = (
            cover(gradient.len().div_ceil(RUN)),
            clip.elements::<f32>(),
            self.decay,
        );
        let launch = with_type!(float T = gradient.dtype() => match (rule, &mut changed[..]) {
            (Rule::Sgd { momentum }, [velocities, weights]) => {
                let (mut velocities, mut weights) = (velocities.elements_mut::<f32>(), weights.elements_mut::<T>());
                let step = Sgd { rate, decay, momentum };
                sgd::<T>::launch(grid, step, &clip, &gradient.elements::<T>(), (&mut velocities, RUN), (&mut weights, RUN))
            }
            (Rule::AdamW { betas, epsilon }, [means, squares, weights]) => {
                let corrections: [f32; 2] = betas.map(|beta| (1.0 - beta.powf(self.steps as f64)).recip() as f32);
                let step = AdamW { rate, decay, shares: betas.map(|beta| (1.0 - beta) as f32), corrections, epsilon };
                let (mut means, mut squares) = (means.elements_mut::<f32>(), squares.elements_mut::<f32>());
                let (gradient, mut weights) = (gradient.elements::<T>(), weights.elements_mut::<T>());
                adamw::<T>::launch(grid, step, &clip, &gradient, (&mut means, RUN), (&mut squares, RUN), (&mut weights, RUN))
            }
            _ => unreachable!("a slot has its rule's states"),
        });
        Ok(launch.detach()?)
    }
}

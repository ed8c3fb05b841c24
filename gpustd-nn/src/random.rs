//! Seeded random numbers.

use std::cell::Cell;

use gpustd_nn_kernels::generate::{self, Distribution, random_bits};

use crate::dtype::{DType, with_type};
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::tensor::{Tensor, cover};

thread_local! {
    /// The seed, and how often it has been drawn from.
    pub(crate) static STATE: Cell<[u64; 2]> = const { Cell::new([0; 2]) };
}

/// Starts this thread's random numbers again. They decide new layers' weights, random tensors and dropout.
/// Each thread begins with the seed 0.
pub fn seed(seed: u64) {
    STATE.set([seed, 0]);
}

/// The next 64 bits of this thread's random numbers, to seed a kernel or a generator of your own.
pub fn next_seed() -> u64 {
    let [seed, draws] = STATE.get();
    STATE.set([seed, draws.wrapping_add(1)]);
    random_bits(random_bits(seed, 0), draws)
}

fn random(operation: &'static str, distribution: Distribution, shape: &[usize]) -> Result<Tensor> {
    Tensor::make_runs::<f32>(Layout::new(operation, shape)?, 0, |grid, out| {
        generate::random::launch(grid, distribution, next_seed(), out)
    })
}

impl Tensor {
    /// `f32`s from 0 up to 1.
    pub fn rand(shape: &[usize]) -> Result<Self> {
        random("rand", Distribution::Uniform, shape)
    }

    /// `f32`s from the standard normal distribution.
    pub fn randn(shape: &[usize]) -> Result<Self> {
        random("randn", Distribution::Normal, shape)
    }

    /// `i64`s from 0 up to `bound`.
    pub fn randint(bound: usize, shape: &[usize]) -> Result<Self> {
        require!(
            (1..=i64::MAX as usize).contains(&bound),
            "randint",
            "the bound is {bound}"
        );
        Self::make_runs::<i64>(Layout::new("randint", shape)?, 0, |grid, out| {
            generate::random_below::launch(grid, bound as u64, next_seed(), out)
        })
    }

    /// The `i64`s from 0 up to `len`, shuffled.
    pub fn randperm(len: usize) -> Result<Self> {
        let keys: Self = Self::randint(1 << 31, &[len])?.sorted_keys()?;
        Self::make::<i64>(Layout::new("randperm", &[len])?, |out| {
            gpustd_nn_kernels::index::places_of_keys::launch(cover(len), &keys.elements(), out)
        })
    }

    /// Zeroes each element with that probability, and scales up the rest to keep the mean.
    pub fn dropout(&self, probability: f32) -> Result<Self> {
        self.require_float("dropout")?;
        require!(
            (0.0..=1.0).contains(&probability),
            "dropout",
            "the probability is {probability}"
        );
        if probability == 0.0 {
            return Ok(self.clone());
        }
        let (key, gain): (u64, f32) = (next_seed(), (1.0 - probability).recip());
        let thin = move |tensor: &Self| {
            let values: Self = tensor.contiguous()?;
            with_type!(float T = values.dtype() => Self::make_runs::<T>(Layout::new("dropout", values.shape())?, 0, |grid, out| {
                generate::dropout::<T>::launch(grid, probability, gain, key, &values.elements::<T>(), out)
            }))
        };
        Ok(thin(self)?.record("dropout", &[self], move |gradient, _| thin(gradient)))
    }

    /// Draws an index along the last axis, with the probabilities that a softmax of these numbers gives.
    pub fn sample_logits(&self) -> Result<Self> {
        self.require_float("sample_logits")?;
        // The greatest after adding Gumbel's noise has just that distribution.
        let noise: Self = Self::rand(self.shape())?
            .clamp(1e-10, 1.0)?
            .ln()?
            .neg()?
            .ln()?;
        self.detach().to_dtype(DType::F32)?.sub(&noise)?.argmax(-1)
    }
}

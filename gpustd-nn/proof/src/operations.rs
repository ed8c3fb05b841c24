//! Runs the cases, for PyTorch to check or to check them against each other.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gpustd_nn::{DType, Tensor, no_grad, save_tensors, seed};

use crate::cases::{CASES, Case};

const FLOATS: [DType; 3] = [DType::F32, DType::BF16, DType::F16];

struct Outcome {
    result: Tensor,
    /// The gradient that the result was given, and those of the inputs that are floats.
    pull: Tensor,
    gradients: Vec<Option<Tensor>>,
}

fn inputs(case: &Case, dtype: DType) -> Result<Vec<Tensor>> {
    seed(0);
    case.inputs
        .iter()
        .map(|input| Ok(input.make(dtype)?))
        .collect()
}

fn run(case: &Case, inputs: &[Tensor]) -> Result<Outcome> {
    let leaves = inputs.iter().map(|input| {
        if input.dtype().is_float() {
            input.requires_grad()
        } else {
            Ok(input.clone())
        }
    });
    let leaves: Vec<Tensor> = leaves.collect::<Result<_, _>>()?;
    let result: Tensor = (case.run)(&leaves)?;
    seed(1);
    // Every float type holds these exactly.
    let pull: Tensor = Tensor::randint(64, result.shape())?
        .to_dtype(DType::F32)?
        .affine(1.0 / 32.0, -63.0 / 64.0)?;
    if result.dtype().is_float() {
        result
            .to_dtype(DType::F32)?
            .mul(&pull)?
            .sum_all()?
            .backward()?;
        ensure!(
            leaves
                .iter()
                .all(|leaf| leaf.grad().is_some() == leaf.dtype().is_float()),
            "an input has no gradient"
        );
    }
    Ok(Outcome {
        result,
        pull,
        gradients: leaves.iter().map(Tensor::grad).collect(),
    })
}

fn numbers(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.to_vec::<f32>()?.into_iter().map(f64::from).collect())
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter()
        .zip(right)
        .map(|(left, right)| left * right)
        .sum()
}

/// Moves each input a little along a random direction, and compares the change with what its gradient foretells.
fn check_slopes(case: &Case) -> Result<()> {
    const STEP: f64 = 3e-3;

    let inputs: Vec<Tensor> = inputs(case, DType::F32)?;
    let Outcome {
        result,
        pull,
        gradients,
    } = run(case, &inputs)?;
    let (pull, result): (Vec<f64>, Vec<f64>) = (numbers(&pull)?, numbers(&result)?);
    for (index, gradient) in gradients.iter().enumerate() {
        let Some(gradient) = gradient else { continue };
        let (direction, gradient): (Tensor, Vec<f64>) = (
            Tensor::rand(gradient.shape())?.affine(2.0, -1.0)?,
            numbers(gradient)?,
        );
        let moved = |step: f64| -> Result<f64> {
            let mut inputs: Vec<Tensor> = inputs.clone();
            inputs[index] = inputs[index].add(&direction.mul(step)?)?;
            Ok(dot(&numbers(&no_grad(|| (case.run)(&inputs))?)?, &pull))
        };
        let (seen, foretold): (f64, f64) = (
            (moved(STEP)? - moved(-STEP)?) / (2.0 * STEP),
            dot(&gradient, &numbers(&direction)?),
        );
        let rounding: f64 = 1e-7 * dot(&result, &result).sqrt() / STEP;
        ensure!(
            (seen - foretold).abs() <= 2e-3 * dot(&gradient, &gradient).sqrt() + rounding,
            "input {index} has a slope of {seen}, and its gradient says {foretold}"
        );
    }
    Ok(())
}

/// Half floats have kernels of their own, and are too coarse for differences. So they must agree with `f32`.
fn check_half(case: &Case, dtype: DType, tolerance: f64) -> Result<()> {
    let inputs: Vec<Tensor> = inputs(case, dtype)?;
    let wide = inputs.iter().map(|input| {
        input.to_dtype(if input.dtype() == dtype {
            DType::F32
        } else {
            input.dtype()
        })
    });
    let (half, full): (Outcome, Outcome) = (
        run(case, &inputs)?,
        run(case, &wide.collect::<Result<Vec<Tensor>, _>>()?)?,
    );
    let all = |outcome: Outcome| {
        [outcome.result]
            .into_iter()
            .chain(outcome.gradients.into_iter().flatten())
    };
    for (index, (half, full)) in all(half).zip(all(full)).enumerate() {
        let (half, full): (Vec<f64>, Vec<f64>) = (numbers(&half)?, numbers(&full)?);
        let most: f64 = full.iter().fold(0.0, |most, number| number.abs().max(most));
        let wrong = half
            .iter()
            .zip(&full)
            .find(|&(half, full)| half.is_nan() || (half - full).abs() > tolerance * most);
        ensure!(
            wrong.is_none(),
            "in {dtype}, output {index} has {wrong:?} beside f32"
        );
    }
    Ok(())
}

pub fn check() -> Result<()> {
    let mut failed: usize = 0;
    for (number, case) in CASES.iter().enumerate() {
        let outcome = check_slopes(case)
            .and_then(|()| check_half(case, DType::BF16, 2e-2))
            .and_then(|()| check_half(case, DType::F16, 3e-3));
        if let Err(error) = outcome {
            println!("case {number}, {}: {error}", case.python);
            failed += 1;
        }
    }
    println!("{} passed, {failed} failed", CASES.len() - failed);
    ensure!(failed == 0, "some operations are wrong");
    Ok(())
}

/// A tensor's name is its case's number, its type, its PyTorch and its part, with `|` between them.
pub fn write(path: &Path) -> Result<()> {
    let mut all: BTreeMap<String, Tensor> = BTreeMap::new();
    for ((number, case), dtype) in CASES
        .iter()
        .enumerate()
        .flat_map(|case| FLOATS.map(|dtype| (case, dtype)))
    {
        let inputs: Vec<Tensor> = inputs(case, dtype)?;
        let Outcome {
            result,
            pull,
            gradients,
        } = run(case, &inputs).context(case.python)?;
        let mut keep = |part: &str, tensor: Tensor| {
            all.insert(
                format!("{number:03}|{dtype}|{}|{part}", case.python),
                tensor,
            )
        };
        keep("result", result);
        keep("pull", pull);
        for ((name, input), gradient) in ["a", "b", "c"].into_iter().zip(inputs).zip(gradients) {
            keep(name, input);
            gradient.map(|gradient| keep(&format!("{name}.grad"), gradient));
        }
    }
    Ok(save_tensors(path, &all)?)
}

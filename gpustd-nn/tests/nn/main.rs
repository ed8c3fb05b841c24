//! What the comparisons in `proof` do not cover. A kernel's failure goes to whoever reads next, so run these one at a time.

mod autograd;
mod errors;
mod files;
mod pictures;
mod tensors;
mod training;

use gpustd_nn::{Result, Tensor};

fn vector(values: &[f32]) -> Tensor {
    Tensor::from_slice(values, &[values.len()]).unwrap()
}

fn read(tensor: &Tensor) -> Vec<f32> {
    tensor.to_vec().unwrap()
}

#[track_caller]
fn assert_error<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

use gpustd_nn::layers::Linear;
use gpustd_nn::{DType, Layer, Result, Tensor, autocast, no_grad};

use crate::{assert_error, read, vector};

#[test]
fn gradients_add_up_over_uses_and_calls() -> Result<()> {
    let x = vector(&[1.0, 2.0]).requires_grad()?;
    let square = x.mul(&x)?;
    square.add(&square.mul(&x)?)?.sum_all()?.backward()?;
    assert_eq!(read(&x.grad().unwrap()), [5.0, 16.0]);
    x.sum_all()?.backward()?;
    assert_eq!(read(&x.take_grad().unwrap()), [6.0, 17.0]);
    assert!(x.grad().is_none() && square.grad().is_none());
    Ok(())
}

#[test]
fn no_grad_and_detach_end_the_record() -> Result<()> {
    let x = vector(&[3.0]).requires_grad()?;
    assert_error(no_grad(|| x.mul(2.0))?.backward(), &["backward", "no_grad"]);
    x.mul(&x.detach())?.backward()?;
    assert_eq!(read(&x.grad().unwrap()), [3.0]);
    Ok(())
}

#[test]
fn a_scope_ends_when_its_closure_panics() -> Result<()> {
    assert!(
        std::panic::catch_unwind(|| no_grad(|| std::panic::resume_unwind(Box::new(())))).is_err()
    );
    assert!(vector(&[3.0]).requires_grad()?.exp()?.needs_grad());
    Ok(())
}

#[test]
fn a_second_backward_fails_and_changes_nothing() -> Result<()> {
    let (x, y) = (
        vector(&[0.0]).requires_grad()?,
        vector(&[1.0]).requires_grad()?,
    );
    let shared = x.exp()?;
    shared.backward()?;
    assert_error(shared.add(&y)?.backward(), &["`exp`", "once"]);
    assert!(read(&x.grad().unwrap()) == [1.0] && y.grad().is_none());
    Ok(())
}

#[test]
fn a_long_chain_needs_no_deep_stack() -> Result<()> {
    let x = Tensor::ones(&[1, 1], DType::F32)?.requires_grad()?;
    let chain = || (0..50_000).try_fold(x.clone(), |value, _| value.t());
    drop(chain()?);
    chain()?.backward()?;
    assert_eq!(read(&x.grad().unwrap()), [1.0]);
    Ok(())
}

#[test]
fn autocast_computes_in_half_floats_and_keeps_gradients_wide() -> Result<()> {
    let (layer, x) = (Linear::new(3, 2)?, Tensor::ones(&[4, 3], DType::F32)?);
    let y = autocast(DType::BF16, || layer.forward(&x))?;
    assert_eq!(y.dtype(), DType::BF16);
    let total = autocast(DType::BF16, || y.add(&vector(&[1.0, 2.0])))?;
    assert_eq!(total.dtype(), DType::F32);
    total.sum_all()?.backward()?;
    let gradient = layer.weight.get().grad().unwrap();
    assert_eq!(
        (gradient.dtype(), read(&gradient)),
        (DType::F32, vec![4.0; 6])
    );
    Ok(())
}

#[test]
fn dropout_drops_the_same_gradients() -> Result<()> {
    let x = Tensor::ones(&[4000], DType::F32)?.requires_grad()?;
    let y = x.dropout(0.75)?;
    y.sum_all()?.backward()?;
    assert_eq!(read(&y), read(&x.grad().unwrap()));
    assert!(read(&y).iter().all(|value| [0.0, 4.0].contains(value)));
    assert!((y.mean_all()?.item::<f32>()? - 1.0).abs() < 0.1);
    assert_eq!(read(&x.dropout(1.0)?), [0.0; 4000]);
    Ok(())
}

#[test]
fn a_gradient_cannot_be_lost_or_misshapen() -> Result<()> {
    let x = vector(&[1.0, 2.0]).requires_grad()?;
    assert_error(x.as_slice::<f32>(), &["needs a gradient"]);
    let wrong = Tensor::operation(
        "wrong",
        [&x],
        |[x]| x.sum_all(),
        |_, _, gradient| Ok([gradient.clone()]),
    )?;
    assert_error(wrong.backward(), &["wrong", "f32 [2]", "f32 []"]);
    Ok(())
}

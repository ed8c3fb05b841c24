use gpustd_nn::layers::{BatchNorm2d, Conv2d, Dropout, Flatten, Linear, Sequential};
use gpustd_nn::{
    DType, Layer, LossScale, Module, Optimizer, Result, Rule, Tensor, Window, autocast, schedule,
    seed,
};

use crate::files::numbers;
use crate::{assert_error, read};

fn start(rule: Rule) -> Result<(Sequential, Optimizer)> {
    let front = Sequential::new()
        .then(Conv2d::new(1, 2, Window::new([2, 2]))?)
        .then(BatchNorm2d::new(2)?);
    let model = front
        .then(Flatten)
        .then(Dropout::new(0.25))
        .then(Linear::new(8, 3)?);
    let optimizer = Optimizer::new(
        &model,
        rule,
        schedule::warm_up(2, schedule::linear(0.1, 0.0, 8)),
    )?
    .clip(1.0)?;
    Ok((model, optimizer))
}

fn train(model: &Sequential, optimizer: &mut Optimizer) -> Result<()> {
    for _ in 0..3 {
        let (x, y) = (Tensor::randn(&[5, 1, 3, 3])?, Tensor::randint(3, &[5])?);
        autocast(DType::BF16, || model.forward(&x)?.cross_entropy(&y))?.backward()?;
        optimizer.step()?;
    }
    Ok(())
}

#[test]
fn training_resumes_exactly() -> Result<()> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    for rule in [Rule::Sgd { momentum: 0.9 }, Rule::ADAMW] {
        let (model, mut optimizer) = start(rule)?;
        train(&model, &mut optimizer)?;
        optimizer.save_checkpoint(&path)?;
        let halfway = numbers(&model);
        train(&model, &mut optimizer)?;
        seed(99);
        let (resumed, mut optimizer) = start(rule)?;
        optimizer.load_checkpoint(&path)?;
        train(&resumed, &mut optimizer)?;
        assert!(
            numbers(&resumed) == numbers(&model)
                && numbers(&model) != halfway
                && optimizer.steps() == 6
        );
    }
    assert_error(
        start(Rule::Sgd { momentum: 0.9 })?.1.load_checkpoint(&path),
        &["momentum_buffer"],
    );
    Ok(())
}

#[test]
fn a_step_changes_no_tensor_that_is_held_and_no_frozen_parameter() -> Result<()> {
    let layer = Linear::new(1, 1)?;
    layer.bias.as_ref().unwrap().set_trained(false)?;
    let (held, before) = (layer.weight.get(), numbers(&layer));
    let mut optimizer =
        Optimizer::new(&layer, Rule::Sgd { momentum: 0.0 }, schedule::constant(0.5))?;
    layer
        .forward(&Tensor::ones(&[1], DType::F32)?)?
        .backward()?;
    optimizer.step()?;
    assert_eq!(numbers(&layer), [[before[0][0] - 0.5], [before[1][0]]]);
    assert!(read(&held) == before[0] && held.grad().is_none());
    Ok(())
}

#[test]
fn tied_weights_are_one_parameter() -> Result<()> {
    let layer = Linear::new(2, 2)?;
    assert_eq!(vec![layer.clone(), layer].parameters().len(), 2);
    Ok(())
}

#[test]
fn evaluation_drops_nothing() -> Result<()> {
    let (model, x) = (
        Sequential::new().then(Dropout::new(1.0)),
        Tensor::ones(&[2], DType::F32)?,
    );
    assert_eq!(read(&model.forward(&x)?), [0.0; 2]);
    model.set_training(false);
    assert_eq!(read(&model.forward(&x)?), [1.0; 2]);
    Ok(())
}

#[test]
fn a_loss_scale_skips_overflows() -> Result<()> {
    let (layer, x) = (
        Linear::new(1, 1)?.without_bias(),
        Tensor::ones(&[1], DType::F32)?,
    );
    let (before, mut scale) = (numbers(&layer)[0][0], LossScale::new(65_536.0)?);
    let mut optimizer =
        Optimizer::new(&layer, Rule::Sgd { momentum: 0.0 }, schedule::constant(0.5))?;
    for is_taken in [false, true] {
        let loss = autocast(DType::F16, || layer.forward(&x))?.to_dtype(DType::F32)?;
        assert_eq!(scale.step(&loss, &mut optimizer)?, is_taken);
    }
    assert_eq!(
        (scale.scale(), numbers(&layer)[0][0]),
        (32_768.0, before - 0.5)
    );
    Ok(())
}

#[test]
fn schedules_give_their_rates() {
    let rates = |schedule: &dyn Fn(u64) -> f32| [0, 1, 2, 3, 4, 5].map(schedule);
    assert_eq!(
        rates(&schedule::stepped(8.0, 2, 0.5)),
        [8.0, 8.0, 4.0, 4.0, 2.0, 2.0]
    );
    assert_eq!(
        rates(&schedule::warm_up(2, schedule::linear(4.0, 2.0, 2))),
        [2.0, 4.0, 4.0, 3.0, 2.0, 2.0]
    );
}

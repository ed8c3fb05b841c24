//! Whole models, on weights and inputs that `compare.py` has written. Each gives the tensors that it compares.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gpt2::{Decoder, Generator, Gpt2};
use gpustd_nn::layers::{
    AvgPool2d, BatchNorm2d, Conv2d, Dropout, Embedding, Flatten, Gelu, LayerNorm, Linear,
    MaxPool2d, MultiheadAttention, Relu, Sequential, Sigmoid, Silu, Softmax,
};
use gpustd_nn::{
    DType, Layer, Mask, Module, Optimizer, Rule, Tensor, Window, autocast, module, no_grad,
    schedule,
};
use resnet::ResNet18;

pub type Tensors = BTreeMap<String, Tensor>;

/// One of each layer.
struct Sampler {
    pictures: Sequential,
    words: Embedding,
    attention: MultiheadAttention,
    head: Sequential,
}

module!(Sampler {
    pictures,
    words,
    attention,
    head
});

impl Sampler {
    fn new() -> Result<Self> {
        let halve: Window = Window::new([2, 2]).stride([2, 2]);
        let pictures = Sequential::new()
            .then(Conv2d::new(3, 6, Window::new([3, 3]))?.without_bias())
            .then(BatchNorm2d::new(6)?)
            .then(Relu);
        let pictures = pictures
            .then(MaxPool2d(halve))
            .then(Conv2d::new(6, 3, Window::new([1, 1]))?)
            .then(Silu)
            .then(AvgPool2d(halve))
            .then(Flatten);
        let head = Sequential::new()
            .then(LayerNorm::new(12)?)
            .then(Gelu)
            .then(Dropout::new(0.0))
            .then(Linear::new(12, 7)?);
        let head = head
            .then(Sigmoid)
            .then(Linear::new(7, 5)?.without_bias())
            .then(Softmax(-1));
        Ok(Self {
            pictures,
            words: Embedding::new(11, 12)?,
            attention: MultiheadAttention::new(12, 3)?,
            head,
        })
    }

    fn forward(&self, inputs: &Tensors) -> Result<Tensor> {
        let (seen, words) = (
            self.pictures.forward(&inputs["pictures"])?.unsqueeze(1)?,
            self.words.forward(&inputs["words"])?,
        );
        let read: Tensor = self.attention.attend(&words, Mask::Causal, None)?;
        Ok(self.head.forward(
            &self
                .attention
                .attend_to(&seen, &read, Mask::None)?
                .add(&seen)?,
        )?)
    }
}

/// Five steps with each rule. The outputs are all parameters after them, and a result in evaluation.
pub fn layers(folder: &Path, inputs: &Tensors) -> Result<Tensors> {
    let mut outputs: Tensors = Tensors::new();
    for (name, rule) in [
        ("sgd", Rule::Sgd { momentum: 0.9 }),
        (
            "adamw",
            Rule::AdamW {
                betas: [0.8, 0.95],
                epsilon: 1e-5,
            },
        ),
    ] {
        let model: Sampler = Sampler::new()?;
        model.load(&folder.join("model.safetensors"))?;
        let mut optimizer: Optimizer =
            Optimizer::new(&model, rule, schedule::cosine(0.05, 0.01, 5))?
                .weight_decay(|_, _| 0.1)
                .clip(0.5)?;
        for _ in 0..5 {
            model
                .forward(inputs)?
                .mse(&inputs["targets"])?
                .mul(100.0)?
                .backward()?;
            optimizer.step()?;
        }
        model.set_training(false);
        outputs.insert(format!("{name}.result"), no_grad(|| model.forward(inputs))?);
        outputs.extend(
            model
                .parameters()
                .into_iter()
                .map(|(own, parameter)| (format!("{name}.{own}"), parameter.get())),
        );
    }
    Ok(outputs)
}

pub fn gpt2(folder: &Path, inputs: &Tensors) -> Result<Tensors> {
    let (model, mut outputs): (Gpt2, Tensors) = (Gpt2::read(folder)?, Tensors::new());
    let ids = |name: &str| {
        anyhow::Ok(
            inputs[name]
                .to_vec::<i64>()?
                .into_iter()
                .map(|token| token as u32)
                .collect::<Vec<u32>>(),
        )
    };
    outputs.insert(
        "logits".to_owned(),
        no_grad(|| model.logits(&inputs["prompt"]))?,
    );

    let mut decoder: Decoder = Decoder::new(&model)?;
    let choice: u32 = decoder.next(0, &ids("text")?, 0.0)?;
    outputs.insert(
        "decoder".to_owned(),
        Tensor::from_slice(&decoder.logits()?, &[model.config.vocab_size])?,
    );
    outputs.insert(
        "choice".to_owned(),
        Tensor::full(&[], choice.into(), DType::I64)?,
    );

    if let Some(batch) = inputs.get("batch") {
        let loss: Tensor = autocast(DType::BF16, || model.loss(batch))?;
        loss.backward()?;
        outputs.insert("loss".to_owned(), loss);
        outputs.extend(
            model
                .parameters()
                .into_iter()
                .filter_map(|(name, parameter)| Some((name, parameter.get().grad()?))),
        );
    }

    let (mut generator, mut tokens, mut greedy) = (
        Generator::new(model, DType::F32)?,
        ids("prompt")?,
        Vec::<i64>::new(),
    );
    for _ in 0..20 {
        tokens = vec![generator.next(&tokens, 0.0)?];
        greedy.push(tokens[0].into());
    }
    outputs.insert(
        "greedy".to_owned(),
        Tensor::from_slice(&greedy, &[greedy.len()])?,
    );
    Ok(outputs)
}

pub fn resnet(folder: &Path, inputs: &Tensors) -> Result<Tensors> {
    let model: ResNet18 = ResNet18::new()?;
    model.load(&folder.join("model.safetensors"))?;
    model.set_training(false);
    let logits = |dtype: DType| {
        Ok((
            dtype.to_string(),
            no_grad(|| autocast(dtype, || model.forward(&inputs["pictures"])))?,
        ))
    };
    [DType::F32, DType::BF16].into_iter().map(logits).collect()
}

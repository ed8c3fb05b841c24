use gpt2::{Config, Decoder, Generator, Gpt2};
use gpustd_nn::{DType, Module, Tensor, seed};

fn model() -> Gpt2 {
    seed(0);
    let model = Gpt2::new(Config {
        vocab_size: 45,
        n_positions: 140,
        n_embd: 128,
        n_head: 2,
        n_layer: 2,
        ..Config::SMALL
    })
    .unwrap();
    for (_, parameter) in model.parameters() {
        let value = parameter.get();
        parameter
            .set(
                &Tensor::randn(value.shape())
                    .unwrap()
                    .mul(0.1)
                    .unwrap()
                    .add(&value)
                    .unwrap(),
            )
            .unwrap();
    }
    model
}

fn last_logits(model: &Gpt2, tokens: &[u32]) -> Tensor {
    let tokens = Vec::from_iter(tokens.iter().map(|&token| i64::from(token)));
    model
        .logits(&Tensor::from_slice(&tokens, &[1, tokens.len()]).unwrap())
        .unwrap()
        .select(1, -1)
        .unwrap()
}

#[test]
fn the_decoder_gives_the_models_logits() -> anyhow::Result<()> {
    let (model, tokens) = (
        model(),
        Vec::from_iter((0..132).map(|index| index * index % 45)),
    );
    let mut decoder = Decoder::new(&model)?;
    for (start, end) in [(0, 1), (1, 132), (0, 3)] {
        let choice = decoder.next(start, &tokens[start..end], 0.0)?;
        let logits = Tensor::from_slice(&decoder.logits()?, &[1, 45])?;
        assert!(
            logits
                .mse(&last_logits(&model, &tokens[..end]))?
                .item::<f32>()?
                < 1e-3
        );
        assert_eq!(logits.argmax(1)?.item::<i64>()?, i64::from(choice));
    }
    assert!(decoder.next(139, &[0, 0], 0.0).is_err() && decoder.next(0, &[45], 0.0).is_err());
    Ok(())
}

#[test]
fn samples_follow_the_logits() -> anyhow::Result<()> {
    let shares = last_logits(&model(), &[7]).div(0.4)?.softmax(1)?;
    let (likeliest, share) = (
        shares.argmax(1)?.item::<i64>()? as u32,
        shares.max(&[1])?.item::<f32>()?,
    );
    for dtype in [DType::BF16, DType::F32] {
        let (mut generator, mut hits) = (Generator::new(model(), dtype)?, 0.0);
        for _ in 0..80 {
            generator.clear();
            hits += f32::from(generator.next(&[7], 0.4)? == likeliest);
        }
        assert!(
            (hits / 80.0 - share).abs() < 0.15 && (0.16..0.84).contains(&share),
            "{hits} of 80, for {share}"
        );
    }
    Ok(())
}

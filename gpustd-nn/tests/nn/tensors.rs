use gpustd_nn::layers::MultiheadAttention;
use gpustd_nn::{DType, KvCache, Mask, Result, Tensor, release_memory, reserved_bytes, seed};

use crate::{read, vector};

#[test]
fn a_seed_decides_the_random_numbers() -> Result<()> {
    let draw = |number| {
        seed(number);
        [(); 2].map(|()| read(&Tensor::rand(&[5]).unwrap()))
    };
    assert!(draw(1) == draw(1) && draw(1) != draw(2) && draw(1)[0] != draw(1)[1]);
    for (tensor, mean, variance) in [
        (Tensor::rand(&[40_000])?, 0.5, 1.0 / 12.0),
        (Tensor::randn(&[40_000])?, 0.0, 1.0),
    ] {
        assert!((tensor.mean_all()?.item::<f32>()? - mean).abs() < 0.02);
        assert!((tensor.var(&[0], 1)?.item::<f32>()? / variance - 1.0).abs() < 0.03);
    }
    Ok(())
}

#[test]
fn a_permutation_has_each_number_once() -> Result<()> {
    for len in [0, 1, 8, 9, 700] {
        let mut numbers: Vec<i64> = Tensor::randperm(len)?.to_vec()?;
        assert!(len < 8 || !numbers.is_sorted());
        numbers.sort();
        assert_eq!(numbers, Vec::from_iter(0..len as i64));
    }
    Ok(())
}

#[test]
fn samples_follow_the_softmax() -> Result<()> {
    let draws: Vec<i64> = vector(&[0.2, 0.0, 0.8])
        .ln()?
        .broadcast_to(&[4000, 3])?
        .sample_logits()?
        .to_vec()?;
    let count = |index| draws.iter().filter(|&&draw| draw == index).count();
    assert!((700..900).contains(&count(0)) && count(1) == 0);
    Ok(())
}

#[test]
fn a_nan_is_not_hidden() -> Result<()> {
    let x = vector(&[1.0, f32::NAN, 3.0]);
    for result in [
        x.max(&[0])?,
        x.min(&[0])?,
        x.relu()?.sum_all()?,
        x.clamp(0.0, 2.0)?.sum_all()?,
        x.softmax(0)?.select(0, 0)?,
    ] {
        assert!(result.item::<f32>()?.is_nan());
    }
    assert_eq!(x.argmax(0)?.item::<i64>()?, 1);
    assert_eq!(
        read(&vector(&[f32::NEG_INFINITY, 1e30, -1e30]).softmax(0)?),
        [0.0, 1.0, 0.0]
    );
    Ok(())
}

#[test]
fn conversions_saturate_and_integers_stay_exact() -> Result<()> {
    assert_eq!(vector(&[-3.0, 2.9, 300.0]).to_vec::<u8>()?, [0, 2, 255]);
    let large = Tensor::from_slice(&[(1_i64 << 60) + 1, 2], &[2])?;
    assert_eq!(large.add(1.0)?.sum_all()?.item::<i64>()?, (1 << 60) + 5);
    assert_eq!(
        Tensor::ones(&[300], DType::U8)?.sum_all()?.item::<i64>()?,
        300
    );
    assert_eq!(Tensor::arange(-1..2)?.to_string(), "i64 [3] [-1, 0, 1]");
    Ok(())
}

#[test]
fn a_cache_gives_what_the_whole_sequence_does() -> Result<()> {
    let (layer, x, mut cache) = (
        MultiheadAttention::new(8, 2)?,
        Tensor::randn(&[2, 7, 8])?,
        KvCache::default(),
    );
    let pieces: Vec<Tensor> = x
        .split(1, 3)?
        .iter()
        .map(|piece| layer.attend(piece, Mask::Causal, Some(&mut cache)))
        .collect::<Result<_>>()?;
    let error =
        Tensor::cat(&Vec::from_iter(&pieces), 1)?.mse(&layer.attend(&x, Mask::Causal, None)?)?;
    assert!(error.item::<f32>()? < 1e-12 && cache.len() == 7);
    Ok(())
}

#[test]
fn memory_is_used_again_and_can_be_released() -> Result<()> {
    release_memory()?;
    let before = reserved_bytes();
    (0..20).try_fold(Tensor::zeros(&[1 << 16], DType::F32)?, |x, _| x.add(1.0))?;
    assert_eq!(reserved_bytes() - before, 2 << 18);
    release_memory()?;
    assert_eq!(reserved_bytes(), before);
    Ok(())
}

#[test]
#[ignore = "the cpu device would fill the machine's memory"]
fn gpu_only_a_full_device_says_how_much_was_wanted() -> Result<()> {
    let all: Result<Vec<Tensor>> = (0..1000)
        .map(|_| Tensor::zeros(&[1 << 30], DType::F32))
        .collect();
    crate::assert_error(all, &["no room for 4294967296 more bytes"]);
    // What those left behind makes room for another size.
    assert_eq!(
        Tensor::ones(&[1 << 30], DType::I64)?
            .sum_all()?
            .item::<i64>()?,
        1 << 30
    );
    release_memory()
}

use gpustd_nn::layers::{BatchNorm2d, MultiheadAttention};
use gpustd_nn::{DType, Layer, Mask, Result, Tensor, Window};

use crate::{assert_error, read, vector};

fn zeros(shape: &[usize]) -> Tensor {
    Tensor::zeros(shape, DType::F32).unwrap()
}

#[test]
fn a_mismatch_names_the_operation_and_both_shapes() {
    let (a, b) = (zeros(&[2, 3]), zeros(&[4, 5]));
    let results = [
        ("add", a.add(&b)),
        ("div", a.div(&b)),
        ("lt", a.lt(&b)),
        ("matmul", a.matmul(&b)),
        ("linear", a.linear(&b, None)),
        ("cat", Tensor::cat(&[&a, &b], 0)),
        ("stack", Tensor::stack(&[&a, &b], 0)),
        ("gather", a.gather(0, &b)),
        ("embedding", a.embedding(&b)),
        ("mse", a.mse(&b)),
        ("cross_entropy", a.cross_entropy(&b)),
        ("layer_norm", a.layer_norm(&b, &b, 1e-5)),
        ("attention", a.attention(&b, &b, Mask::None)),
    ];
    for (operation, result) in results {
        assert_error(
            result,
            &[&format!("{operation}: "), "f32 [2, 3]", "f32 [4, 5]"],
        );
    }
    assert_error(a.reshape(&[7]), &["reshape", "[2, 3]", "[7]"]);
    let (pictures, weight) = (zeros(&[1, 2, 5, 5]), zeros(&[4, 3, 3, 3]));
    assert_error(
        pictures.conv2d(&weight, None, Window::new([3, 3])),
        &["conv2d", "[1, 2, 5, 5]", "[4, 3, 3, 3]"],
    );
    assert_error(
        BatchNorm2d::new(3).unwrap().forward(&pictures),
        &["batch_norm", "[1, 2, 5, 5]", "[3]"],
    );
}

#[test]
fn types_are_never_mixed_silently() -> Result<()> {
    let (a, b) = (zeros(&[2, 2]), Tensor::zeros(&[2, 2], DType::BF16)?);
    for result in [a.mul(&b), a.matmul(&b), Tensor::cat(&[&a, &b], 0)] {
        assert_error(result, &["f32 [2, 2]", "bf16 [2, 2]"]);
    }
    let whole = Tensor::arange(0..3)?;
    assert_error(whole.mul(0.5), &["mul", "0.5", "i64"]);
    assert_error(whole.exp(), &["exp", "i64 [3]"]);
    assert_error(whole.requires_grad(), &["i64 [3]"]);
    assert_error(whole.gt(0.0)?.add(1.0), &["add", "u8 [3]"]);
    Ok(())
}

#[test]
fn bad_numbers_are_refused() {
    let (a, pictures) = (zeros(&[2, 3]), zeros(&[1, 1, 4, 4]));
    assert_error(a.sum(&[2]), &["sum", "no axis 2"]);
    assert_error(a.sum(&[1, -1]), &["twice"]);
    assert_error(a.narrow(1, usize::MAX, 2), &["narrow"]);
    assert_error(a.select(0, -3), &["select", "-3"]);
    assert_error(a.permute(&[0, 0]), &["permute"]);
    assert_error(a.dropout(f32::NAN), &["dropout"]);
    assert_error(zeros(&[0]).max(&[0]), &["max", "no elements"]);
    assert_error(Tensor::zeros(&[1 << 40, 1 << 40], DType::F32), &["2^31"]);
    assert_error(a.broadcast_to(&[1 << 30, 2, 3]), &["2^31"]);
    assert_error(Tensor::zeros(&[1; 9], DType::F32), &["8 axes"]);
    assert_error(MultiheadAttention::new(8, 0), &["0 heads"]);
    let window = Window::new([2, 2]);
    for window in [
        Window::new([5, 1]),
        Window::new([0, 1]),
        window.stride([0, 1]),
        window.padding([usize::MAX, 0]),
    ] {
        assert_error(pictures.max_pool2d(window), &["max_pool2d", "[1, 1, 4, 4]"]);
    }
}

#[test]
fn an_index_out_of_range_fails_the_next_read() -> Result<()> {
    let (table, index) = (vector(&[1.0, 2.0]), |index: i64| {
        Tensor::from_slice(&[index], &[1])
    });
    for bad in [2, -1] {
        assert_error(
            table
                .index_select(0, &index(bad)?)?
                .add(1.0)?
                .to_vec::<f32>(),
            &[&format!("index is {bad}"), "2 elements"],
        );
    }
    assert_error(
        zeros(&[1, 3]).cross_entropy(&index(3)?)?.item::<f32>(),
        &["target is 3", "3 classes"],
    );
    assert_eq!(read(&table.index_select(0, &index(1)?)?), [2.0]);
    Ok(())
}

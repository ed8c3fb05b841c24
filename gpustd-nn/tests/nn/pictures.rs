//! Pictures of half floats that need no gradient have kernels of their own. Small whole numbers make every sum exact.

use gpustd_nn::layers::BatchNorm2d;
use gpustd_nn::{DType, Layer, Module, Result, Tensor, Window, no_grad};

fn whole(shape: &[usize]) -> Result<Tensor> {
    Tensor::randint(3, shape)?.to_dtype(DType::F32)?.sub(1.0)
}

#[track_caller]
fn assert_same(half: &Tensor, wide: &Tensor) -> Result<()> {
    let read = |tensor: &Tensor| {
        tensor
            .to_dtype(half.dtype())?
            .to_dtype(DType::F32)?
            .to_vec::<f32>()
    };
    assert_eq!(half.shape(), wide.shape());
    assert!(read(half)? == read(wide)?, "{half:?} differs");
    Ok(())
}

#[test]
fn a_convolution_of_half_floats_equals_that_of_f32() -> Result<()> {
    let padded = |size: [usize; 2]| Window::new(size).padding(size.map(|side| side / 2));
    for (channels, outputs, size, window) in [
        (64, 8, [3, 3], padded([3, 3])),
        (32, 1, [3, 3], padded([3, 3]).stride([2, 2])),
        (3, 5, [7, 7], padded([7, 7]).stride([2, 2])),
        (8, 72, [1, 1], padded([1, 1]).stride([2, 3])),
        (
            5,
            3,
            [5, 2],
            Window::new([5, 2]).stride([3, 1]).dilation([1, 3]),
        ),
        (8, 3, [2, 3], padded([2, 3]).dilation([2, 1])),
    ] {
        let inputs = [
            whole(&[3, channels, 9, 8])?,
            whole(&[outputs, channels, size[0], size[1]])?,
            whole(&[outputs])?,
        ];
        let convolve = |dtype| {
            let [x, weight, bias] = inputs
                .each_ref()
                .map(|input| input.to_dtype(dtype).unwrap());
            x.conv2d(&weight, Some(&bias), window)
        };
        assert_same(&convolve(DType::F16)?, &convolve(DType::F32)?)?;
    }
    Ok(())
}

#[test]
fn later_layers_follow_its_order_in_memory() -> Result<()> {
    let (x, weight) = (whole(&[2, 16, 7, 6])?, whole(&[16, 16, 3, 3])?);
    let (mut norm, window) = (BatchNorm2d::new(16)?, Window::new([3, 3]).padding([1, 1]));
    norm.set_training(false);
    norm.epsilon = 0.0;
    norm.bias.set(&whole(&[16])?)?;
    norm.running_mean.set(&whole(&[16])?)?;
    let forward = |dtype| {
        let (x, weight) = (x.to_dtype(dtype)?, weight.to_dtype(dtype)?);
        let inner = norm.forward(&x.conv2d(&weight, None, window)?)?.relu()?;
        inner
            .conv2d(&weight, None, window)?
            .add(&x)?
            .max_pool2d(window.stride([2, 2]))
    };
    no_grad(|| assert_same(&forward(DType::F16)?, &forward(DType::F32)?))
}

//! An operation with a kernel and a gradient of its own: the length of a vector.

use gpustd::device::Disjoint;
use gpustd::host::Shape;
use gpustd_nn::{Result, Tensor};

#[gpustd::kernel]
fn hypot(xs: &[f32], ys: &[f32], mut out: Disjoint<f32>) {
    for (i, result) in out.iter_mut() {
        *result = (xs[i] * xs[i] + ys[i] * ys[i]).sqrt();
    }
}

fn length(x: &Tensor, y: &Tensor) -> Result<Tensor> {
    Tensor::operation(
        "length",
        [x, y],
        |[x, y]| {
            let (xs, ys) = (x.as_slice::<f32>()?, y.as_slice::<f32>()?);
            Tensor::from_kernel(x.shape(), |out| {
                hypot::launch(Shape::cover(out.len(), 256), &xs, &ys, out)
            })
        },
        |[x, y], length, gradient| {
            Ok([x.div(length)?.mul(gradient)?, y.div(length)?.mul(gradient)?])
        },
    )
}

fn main() -> Result<()> {
    let points: Tensor = Tensor::from_slice(&[3.0_f32, 4.0, 0.0, 2.0], &[2, 2])?.requires_grad()?;
    let lengths: Tensor = length(&points.select(1, 0)?, &points.select(1, 1)?)?;
    lengths.sum_all()?.backward()?;
    let directions: Tensor = points.grad().expect("it is a leaf");
    println!("lengths: {lengths}\ngradient: {directions}");
    assert_eq!(lengths.to_vec::<f32>()?, [5.0, 2.0]);
    assert_eq!(directions.to_vec::<f32>()?, [0.6, 0.8, 0.0, 1.0]);
    Ok(())
}

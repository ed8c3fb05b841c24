//! y = a·x + y, with the kernel and its launch in one file.

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Device, Result, Shape};

#[gpustd::kernel]
fn saxpy(a: f32, x: &[f32], mut y: Disjoint<f32>) {
    let i = y.index();
    if let Some(y) = y.get_mut() {
        *y += a * x[i];
    }
}

fn main() -> Result<()> {
    let n = 1_000_003;
    let device = Device::get()?;
    let values: Vec<f32> = (0..n).map(|i| i as f32).collect();
    let x = Buffer::from_slice(device, &values)?;
    let mut y = Buffer::filled(device, 1.0, n)?;

    saxpy::launch(Shape::cover(n, 256), 2.0, &x, &mut y).wait()?;

    let expected: Vec<f32> = values.iter().map(|x| 2.0 * x + 1.0).collect();
    assert!(y.to_vec()? == expected);
    assert!(saxpy::PTX_STR.contains(".entry saxpy("));
    println!("saxpy: {n} elements are right on {}", device.info().name);
    Ok(())
}

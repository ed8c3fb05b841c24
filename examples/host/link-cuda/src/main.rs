//! A Rust kernel calls a function of CUDA C++, which is linked when the program runs.
//!
//! Name a file from `nvcc -rdc=true -ptx` or `-cubin` to use that in place of `smooth.ptx`.

use std::error::Error;
use std::{env, fs};

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Device, Shape};

unsafe extern "C" {
    #[link_name = "cuda::smooth"]
    safe fn smooth(x: f32) -> f32;
}

#[gpustd::kernel]
fn ease(mut values: Disjoint<f32>) {
    for (_, value) in values.iter_mut() {
        *value = smooth(*value);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::get()?;
    if !device.is_gpu() {
        println!("link-cuda: skipped, since only a GPU runs CUDA C++");
        return Ok(());
    }
    match env::args().nth(1) {
        Some(path) if path.ends_with(".cubin") => device.link_cubin(&fs::read(path)?),
        Some(path) => device.link_ptx(&fs::read_to_string(path)?),
        None => device.link_ptx(include_str!("smooth.ptx")),
    }?;
    let mut values: Buffer<f32> = Buffer::from_slice(device, &[0.0, 0.25, 0.5, 1.0])?;
    ease::launch(Shape::new(1, 4), &mut values).wait()?;
    assert_eq!(values.to_vec()?, [0.0, 0.15625, 0.5, 1.0]);
    println!("link-cuda: smooth gave {:?}", values.to_vec()?);
    Ok(())
}

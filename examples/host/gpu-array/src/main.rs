//! A `GpuArray` is a slice on the host, and is copied only when the other side needs it.

use gpustd::device::Disjoint;
use gpustd::gpu;
use gpustd::host::{GpuArray, Result, Shape};

#[gpustd::kernel]
fn double(mut values: Disjoint<u32>) {
    for (_, value) in values.iter_mut() {
        *value *= 2;
    }
}

fn main() -> Result<()> {
    let mut array: GpuArray<u32> = (0..10_000).collect();
    for _ in 0..3 {
        double::launch(Shape::new(8, 128), &mut array).wait()?;
    }
    assert_eq!((array[5], array[9_999]), (40, 79_992));
    assert_eq!((array.uploads(), array.downloads()), (1, 1));

    array[5] = 1;
    let by_name = gpu::custom("double").elements(array.len()).prepare()?;
    by_name.launch((by_name.bind_gpu_array(&mut array)?,))?;
    assert_eq!(array[4..7], [64, 2, 96]);
    assert_eq!((array.uploads(), array.downloads()), (2, 2));
    println!("gpu-array: four launches took two copies each way");
    Ok(())
}

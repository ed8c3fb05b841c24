//! y = a·x + y, with a hand-written `#![no_std]` kernel in a crate of its own.

use gpustd::gpu;
use gpustd::host::Result;

gpu::embed!("kernels");

fn main() -> Result<()> {
    let n = 100_003;
    let values: Vec<f32> = (0..n).map(|i| i as f32).collect();

    let saxpy = gpu::custom("saxpy").threads(256).elements(n).prepare()?;
    let x = saxpy.upload(&values)?;
    let mut y = saxpy.upload(&vec![1.0_f32; n])?;
    // SAFETY: these are the kernel's types, and both buffers hold `n` values.
    unsafe { saxpy.launch_unchecked((2.0_f32, &x, &mut y, n)) }?;

    let expected: Vec<f32> = values.iter().map(|x| 2.0 * x + 1.0).collect();
    assert!(saxpy.download(&y)? == expected);
    println!("saxpy-two-crates: {n} elements are right");
    Ok(())
}

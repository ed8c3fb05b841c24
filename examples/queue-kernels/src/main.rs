//! One source for both sides: `cargo run` launches these kernels from the host, and `cargo gpustd run` from the GPU.

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Device, Result, Shape};

#[gpustd::kernel]
fn step(from: &[u64], mut to: Disjoint<u64>) {
    for (i, next) in to.iter_mut() {
        *next = from[i] + i.checked_sub(1).map_or(0, |left| from[left]);
    }
}

fn main() -> Result<()> {
    let device = Device::get()?;
    let mut row: Buffer<u64> = Buffer::filled(device, 0, 41)?;
    let mut next: Buffer<u64> = Buffer::unfilled(device, row.len())?;
    row.view_mut(..1)?.fill(1)?;
    // Each launch is queued behind the last, and nothing waits for it.
    for _ in 0..40 {
        step::launch(Shape::cover(row.len(), 64), &row, &mut next).detach()?;
        (row, next) = (next, row);
    }
    device.stream().synchronize()?;
    let middle: u64 = row.to_vec()?[20];
    assert_eq!(middle, 137_846_528_820);
    println!("40 choose 20 is {middle}");
    Ok(())
}

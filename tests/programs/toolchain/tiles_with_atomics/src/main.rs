//@ no-native
//@ build-error: works on tiles, so it cannot
//! Even a local atomic would let lanes take different ways to the tensor cores.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use gpustd::host::{Buffer, Device, Result, Shape};
use gpustd::tile::Block;

#[gpustd::kernel]
fn leak(out: Block<f32, 64, 64>) {
    let last = AtomicU32::new(0);
    let tile = out.zeros().map_indexed(|_, row, _| {
        last.store(row as u32, Relaxed);
        0.0
    });
    if last.load(Relaxed) == 8 {
        out.store(&tile);
    }
}

fn main() -> Result<()> {
    let mut out = Buffer::filled(Device::get()?, 0.0, 1)?;
    leak::launch(Shape::tiles(), (&mut out, 1, 1)).wait()
}

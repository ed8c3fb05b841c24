//! A matrix product that stages tiles in shared memory. The sizes need not be multiples of the tile.

use gpustd::DeviceCopy;
use gpustd::device::{Lane, Tiles, shared};
use gpustd::host::{Buffer, Device, Result, Shape};

const TILE: usize = 16;

/// A is `m` by `k`, and B is `k` by `n`.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Sizes {
    m: usize,
    n: usize,
    k: usize,
}

#[gpustd::kernel]
fn matmul(lane: Lane, sizes: Sizes, a: &[f32], b: &[f32], mut c: Tiles<f32>) {
    let Sizes { m, n, k } = sizes;
    let a_tile = shared!(lane, [f32; TILE * TILE]);
    let b_tile = shared!(lane, [f32; TILE * TILE]);
    let (x, y) = (
        lane.thread_idx().x as usize % TILE,
        lane.thread_idx().y as usize % TILE,
    );
    let (row, column) = c.origin();

    let mut sum = 0.0;
    for start in (0..k).step_by(TILE) {
        let (in_a, in_b) = (row < m && start + x < k, start + y < k && column < n);
        a_tile.set(
            y * TILE + x,
            if in_a { a[row * k + start + x] } else { 0.0 },
        );
        b_tile.set(
            y * TILE + x,
            if in_b {
                b[(start + y) * n + column]
            } else {
                0.0
            },
        );
        lane.sync_block();
        for i in 0..TILE {
            sum = a_tile
                .get(y * TILE + i)
                .mul_add(b_tile.get(i * TILE + x), sum);
        }
        lane.sync_block();
    }
    if let Some(c) = c.get_mut(0, 0) {
        *c = sum;
    }
}

fn main() -> Result<()> {
    let sizes @ Sizes { m, n, k } = Sizes {
        m: 100,
        n: 70,
        k: 90,
    };
    // Small whole numbers, so that the result is exact.
    let a: Vec<f32> = (0..m * k).map(|i| (i % 11) as f32 - 5.0).collect();
    let b: Vec<f32> = (0..k * n).map(|i| (i % 7) as f32 - 2.0).collect();

    let device = Device::get()?;
    let (left, right) = (
        Buffer::from_slice(device, &a)?,
        Buffer::from_slice(device, &b)?,
    );
    let mut product = Buffer::filled(device, f32::NAN, m * n)?;
    let grid = (n.div_ceil(TILE) as u32, m.div_ceil(TILE) as u32);
    let shape = Shape::new(grid, (TILE as u32, TILE as u32));
    matmul::launch(shape, sizes, &left, &right, (&mut product, n)).wait()?;

    let element = |at: usize| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum();
    assert!(product.to_vec()? == (0..m * n).map(element).collect::<Vec<f32>>());
    println!("matmul: the {m} by {n} product is right");
    Ok(())
}

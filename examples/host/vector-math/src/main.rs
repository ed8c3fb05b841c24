//! A dot product and a softmax, with shuffles, shared memory, float atomics and fast maths.

use gpustd::device::{AtomicF32, Disjoint, Lane, WARP_SIZE, fast, shared};
use gpustd::host::{Buffer, Device, DeviceBox, Result, Shape};

/// Combines one value from each lane of a block of whole warps. Every lane gets the result.
#[inline(always)]
fn reduce_block(lane: Lane, mut value: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let warps = shared!(lane, [f32; 32]);
    for distance in [16, 8, 4, 2, 1] {
        value = combine(value, lane.shuffle_xor(value, distance));
    }
    if lane.index_in_warp() == 0 {
        warps.set(lane.index_in_block() / WARP_SIZE as usize, value);
    }
    lane.sync_block();
    let others = 1..lane.block_len() / WARP_SIZE as usize;
    let result = others.fold(warps.get(0), |so_far, warp| {
        combine(so_far, warps.get(warp))
    });
    // The next call must not overwrite what a slower warp has yet to read.
    lane.sync_block();
    result
}

#[gpustd::kernel]
fn dot(lane: Lane, x: &[f32], y: &[f32], total: &AtomicF32) {
    let mine = (lane.index()..x.len()).step_by(lane.count());
    let sum = reduce_block(lane, mine.map(|i| x[i] * y[i]).sum(), |a, b| a + b);
    if lane.index_in_block() == 0 {
        total.fetch_add(sum);
    }
}

/// Each block takes one row, which is as long as the block.
#[gpustd::kernel]
fn softmax(lane: Lane, mut rows: Disjoint<f32>) {
    let value = rows.get_mut().expect("the grid is as large as the matrix");
    let power = fast::exp(*value - reduce_block(lane, *value, f32::max));
    *value = power / reduce_block(lane, power, |a, b| a + b);
}

fn main() -> Result<()> {
    let device = Device::get()?;
    let (rows, width) = (200, 256);
    // Small whole numbers, so that the sum is exact in any order.
    let x: Vec<f32> = (0..rows * width).map(|i| (i % 13) as f32 - 4.0).collect();
    let y: Vec<f32> = (0..rows * width).map(|i| (i % 7) as f32).collect();
    let mut on_device = Buffer::from_slice(device, &x)?;

    let mut total = DeviceBox::new(device, 0.0)?;
    let other = Buffer::from_slice(device, &y)?;
    dot::launch(Shape::new(64, 128), &on_device, &other, &mut total).wait()?;
    assert_eq!(
        total.get()?,
        x.iter().zip(&y).map(|(x, y)| x * y).sum::<f32>()
    );

    softmax::launch(Shape::cover(x.len(), width as u32), &mut on_device).wait()?;
    for (row, found) in x.chunks(width).zip(on_device.to_vec()?.chunks(width)) {
        let sum: f32 = row.iter().map(|x| x.exp()).sum();
        let is_close = |(x, found): (&f32, &f32)| (found * sum / x.exp() - 1.0).abs() < 1e-4;
        assert!(row.iter().zip(found).all(is_close));
    }
    println!(
        "vector-math: the dot product is {}, and {rows} softmax rows are right",
        total.get()?
    );
    Ok(())
}

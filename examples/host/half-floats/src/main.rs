//! A dot product of half floats, two to an instruction and eight to a load, with code that depends on the GPU.

use gpustd::device::{AtomicF32, Lane, Pair, arch};
use gpustd::host::{Buffer, Device, DeviceBox, Result, Shape};
use half::f16;

/// Its alignment makes it one load of 16 bytes.
#[derive(Clone, Copy, gpustd::DeviceCopy)]
#[repr(C, align(16))]
struct Eight([Pair<f16>; 4]);

#[gpustd::kernel(max_lanes = 256)]
fn dot(lane: Lane, left: &[Eight], right: &[Eight], total: &AtomicF32) {
    let mut sum: f32 = 0.0;
    for index in (lane.index()..left.len()).step_by(lane.count()) {
        let (Eight(left), Eight(right)) = (left[index], right[index]);
        let [even, odd] = ((left[0] * right[0] + left[1] * right[1])
            + (left[2] * right[2] + left[3] * right[3]))
            .to_f32();
        sum += even + odd;
    }
    for mask in [1, 2, 4, 8, 16] {
        sum += lane.shuffle_xor(sum, mask);
    }
    if lane.index_in_warp() == 0 {
        total.fetch_add(sum);
    }
}

/// The linker compiles this three times, and the launcher takes the one that fits.
#[gpustd::kernel]
fn generation(found: &AtomicF32) {
    found.store(match (arch::at_least::<90>(), arch::at_least::<80>()) {
        (true, _) => 90.0,
        (_, true) => 80.0,
        _ => 0.0,
    });
}

fn main() -> Result<()> {
    let device = Device::get()?;
    let filled =
        |value: f32| Buffer::filled(device, Eight([Pair([f16::from_f32(value); 2]); 4]), 1000);
    let mut result: DeviceBox<f32> = DeviceBox::new(device, 0.0)?;
    dot::launch(
        Shape::new(2, 256),
        &filled(0.5)?,
        &filled(3.0)?,
        &mut result,
    )
    .wait()?;
    let total: f32 = result.get()?;
    assert_eq!(total, 12_000.0);
    generation::launch(Shape::new(1, 1), &mut result).wait()?;
    println!(
        "half-floats: the dot product is {total}, and the variant is for sm_{} or later",
        result.get()?.max(70.0)
    );
    Ok(())
}

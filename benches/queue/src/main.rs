//! `device_queue`: many small launches and one wait. Built for the host, it is its own baseline.

#[path = "../../measure.rs"]
mod measure;

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Device, Result, Shape};
use measure::{Case, repeat, time};

#[gpustd::kernel]
fn add(step: u32, mut counts: Disjoint<u32>) {
    if let Some(count) = counts.get_mut() {
        *count += step;
    }
}

fn main() -> Result<()> {
    let (case, device) = (Case::from_arguments(), Device::get()?);
    assert_eq!(case.name, "device_queue");
    let (mut counts, mut rounds) = (Buffer::filled(device, 0_u32, case.count)?, 0);
    repeat(1, || {
        rounds += 1;
        time(|| {
            for _ in 0..case.each {
                add::launch(Shape::cover(case.count, 256), 3, &mut counts)
                    .detach()
                    .unwrap();
            }
            device.stream().synchronize().unwrap();
        })
    });
    assert!(
        counts
            .to_vec()?
            .iter()
            .all(|&count| count as usize == 3 * rounds * case.each)
    );
    Ok(())
}

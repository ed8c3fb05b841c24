//! Awaits kernels from tokio, whose one thread goes on with other tasks meanwhile. tokio is not part
//! of the device's build, because no kernel uses it.

use std::time::Duration;

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Device, Result, Shape, Stream};
use tokio::time;

#[gpustd::kernel]
fn slow_multiples(factor: u64, mut output: Disjoint<u64>) {
    std::thread::sleep(Duration::from_millis(200));
    for (i, multiple) in output.iter_mut() {
        *multiple = i as u64 * factor;
    }
}

async fn sum_of_multiples(device: Device, factor: u64) -> Result<u64> {
    let (stream, mut output) = (Stream::new(device)?, Buffer::filled(device, 0, 1000)?);
    slow_multiples::launch(Shape::new(1, 32).on(&stream), factor, &mut output).await?;
    Ok(output.to_vec()?.iter().sum())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let device = Device::get()?;
    // Loading blocks, so do it before there are tasks to hold up.
    device.preload()?;

    let jobs = [1, 2, 3].map(|factor| tokio::spawn(sum_of_multiples(device, factor)));
    let mut ticks = 0;
    while !jobs.iter().all(|job| job.is_finished()) {
        time::sleep(Duration::from_millis(5)).await;
        ticks += 1;
    }
    for (job, factor) in jobs.into_iter().zip(1..) {
        assert_eq!(
            job.await.expect("the task does not panic")?,
            499_500 * factor
        );
    }
    assert!(ticks > 5, "the launches blocked the runtime");
    println!("tokio-offload: three jobs are right, and the timer ticked {ticks} times meanwhile");
    Ok(())
}

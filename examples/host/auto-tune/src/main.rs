//! Times a kernel at several block sizes, and remembers the best.

use gpustd::device::Disjoint;
use gpustd::host::{AutoTuner, Buffer, Device, Result, Shape, TuningCache};

#[gpustd::kernel]
fn squares(mut output: Disjoint<u64>) {
    for (i, square) in output.iter_mut() {
        *square = (i * i) as u64;
    }
}

fn main() -> Result<()> {
    let device = Device::get()?;
    let n = if device.is_gpu() { 1 << 24 } else { 1 << 13 };
    let mut output = Buffer::filled(device, 0, n)?;

    // A real program would keep its results in `TuningCache::for_user()`.
    let folder = std::env::temp_dir().join(format!("auto-tune-{}", std::process::id()));
    let tuner = AutoTuner::new(device).cache(TuningCache::at(folder.join("tuning")));
    let key = format!("squares of {n}");
    let best = tuner.tune(&key, |block| {
        squares::launch(Shape::cover(n, block), &mut output)
    })?;
    for (block, time) in &best.timings {
        println!("{block:5} lanes a block: {time:.1?}");
        assert!(best.time <= *time);
    }

    let again = tuner.tune(&key, |_| unreachable!("the answer is in the cache"))?;
    assert_eq!(again.block, best.block);
    assert!(
        output
            .to_vec()?
            .into_iter()
            .eq((0..n as u64).map(|i| i * i))
    );
    std::fs::remove_dir_all(folder).expect("the cache was written");
    println!("auto-tune: {} is fastest", best.block);
    Ok(())
}

//! Heat spreads along a rod. A graph holds a hundred small steps, and one call replays them all.

use std::ops::{Add, Div};

use gpustd::DeviceCopy;
use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Device, Graph, Instance, Result, Shape};

trait Real: DeviceCopy + From<f32> + Into<f64> + Add<Output = Self> + Div<Output = Self> {}
impl Real for f32 {}
impl Real for f64 {}

#[gpustd::kernel(instances(<f32>, <f64>))]
fn spread<T: Real>(rod: &[T], mut inside: Disjoint<T>) {
    for (i, heat) in inside.iter_mut() {
        *heat = (rod[i] + rod[i + 1] + rod[i + 2]) / T::from(3.0);
    }
}

/// The rod's ends stay at 100 and 0 degrees. Returns the heat in its middle.
fn settle<T: Real>(device: Device) -> Result<f64>
where
    spread<T>: Instance,
{
    let mut rod: Buffer<T> = Buffer::filled(device, T::from(0.0), 9)?;
    rod.view_mut(..1)?.fill(T::from(100.0))?;

    let mut graph = Graph::record(device, |stream| {
        let mut inside: Buffer<T> = Buffer::filled(device, T::from(0.0), 7)?;
        for _ in 0..100 {
            spread::<T>::launch(Shape::new(1, 7).on(stream), &rod, &mut inside).detach()?;
            stream.copy(&inside, &mut rod.view_mut(1..8)?).detach()?;
        }
        Ok(())
    })?;
    for _ in 0..5 {
        graph.launch(device.stream(), &mut rod).detach()?;
    }
    device.stream().synchronize()?;
    Ok(rod.to_vec()?[4].into())
}

fn main() -> Result<()> {
    let device = Device::get()?;
    let (single, double) = (settle::<f32>(device)?, settle::<f64>(device)?);
    assert!((single - 50.0).abs() < 1e-3 && (double - 50.0).abs() < 1e-8);
    println!("heat-graph: the middle is at {single} degrees in f32, and {double} in f64");
    Ok(())
}

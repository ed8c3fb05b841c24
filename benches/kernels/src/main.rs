//! The cases that launch kernels from the host. `baselines/kernels.cuh` has the same in CUDA C++.

mod kernels;
#[path = "../../measure.rs"]
mod measure;

use gpustd::host::{Buffer, Device, Graph, Launch, Result, Shape};

use kernels::{BLOCK, RUN, TILE};
use measure::{Case, repeat, time};

fn main() -> Result<()> {
    let case = Case::from_arguments();
    let run = match case.name.as_str() {
        "saxpy" => run_saxpy,
        "reduce" => run_reduce,
        "stencil" => run_stencil,
        "sgemm" => run_sgemm,
        "launch" => run_empty,
        "graph" => run_graph,
        other => panic!("there is no case {other}"),
    };
    let device = Device::get()?;
    device.preload()?;
    run(device, &case)
}

/// From 0.5 to 1.5, and exact as an `f32`.
fn input(seed: usize, index: usize) -> f64 {
    let bits = (index + 1)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        .wrapping_mul(2 * seed + 1);
    0.5 + (bits >> 48) as f64 / 65536.0
}

fn upload(device: Device, seed: usize, count: usize) -> Result<Buffer<f32>> {
    let values: Vec<f32> = (0..count).map(|index| input(seed, index) as f32).collect();
    Buffer::from_slice(device, &values)
}

/// Compares every `step`th element with a reference in double precision.
fn compare(buffer: &Buffer<f32>, step: usize, reference: impl Fn(usize) -> f64) -> Result<()> {
    let values = buffer.to_vec()?;
    assert!(
        values.iter().all(|&value| value > 0.0),
        "an element was not written"
    );
    for (index, &value) in values.iter().enumerate().step_by(step) {
        let expected = reference(index);
        let error = (f64::from(value) - expected).abs();
        assert!(
            error <= 1e-4 * expected,
            "element {index} is {value}, not {expected}"
        );
    }
    Ok(())
}

/// A sample is `each` launches and one wait.
fn repeat_launches(device: Device, case: &Case, units: usize, mut start: impl FnMut() -> Launch) {
    repeat(units * case.each, || {
        time(|| {
            (0..case.each).for_each(|_| start().detach().expect("the kernel starts"));
            device.stream().synchronize().expect("the kernels succeed");
        })
    });
}

fn run_saxpy(device: Device, case: &Case) -> Result<()> {
    let (x, mut y) = (
        upload(device, 1, case.count)?,
        upload(device, 2, case.count)?,
    );
    let mut launches: f64 = 0.0;
    repeat_launches(device, case, case.count * 12, || {
        launches += 1.0;
        kernels::saxpy::launch(Shape::cover(case.count, BLOCK as u32), 0.5, &x, &mut y)
    });
    compare(&y, 1, |i| 0.5 * launches * input(1, i) + input(2, i))
}

fn run_reduce(device: Device, case: &Case) -> Result<()> {
    let blocks = case.count / (BLOCK * RUN);
    let (x, mut sums) = (
        upload(device, 1, case.count)?,
        Buffer::filled(device, 0.0, blocks)?,
    );
    repeat_launches(device, case, case.count * 4, || {
        kernels::reduce::launch(Shape::new(blocks as u32, BLOCK as u32), &x, &mut sums)
    });
    compare(&sums, 1, |block| {
        (0..BLOCK * RUN)
            .map(|i| input(1, block * BLOCK * RUN + i))
            .sum()
    })
}

fn run_stencil(device: Device, case: &Case) -> Result<()> {
    let n = case.count;
    let (from, mut to) = (
        upload(device, 1, n * n)?,
        Buffer::filled(device, 0.0, n * n)?,
    );
    repeat_launches(device, case, n * n * 8, || {
        let shape = Shape::new((n as u32 / 32, n as u32 / 8), (32, 8));
        kernels::stencil::launch(shape, &from, (&mut to, n))
    });
    compare(&to, 7, |i| {
        if [i / n, i % n]
            .iter()
            .any(|&place| place == 0 || place == n - 1)
        {
            return input(1, i);
        }
        0.2 * [i, i - 1, i + 1, i - n, i + n]
            .map(|i| input(1, i))
            .iter()
            .sum::<f64>()
    })
}

fn run_sgemm(device: Device, case: &Case) -> Result<()> {
    let n = case.count;
    let (a, b) = (upload(device, 1, n * n)?, upload(device, 2, n * n)?);
    let mut product = Buffer::filled(device, 0.0, n * n)?;
    let tiles = (n / TILE) as u32;
    repeat_launches(device, case, 2 * n * n * n, || {
        kernels::sgemm::launch(
            Shape::new((tiles, tiles), (16, 16)),
            &a,
            &b,
            (&mut product, n),
        )
    });
    compare(&product, n + 3, |i| {
        (0..n)
            .map(|k| input(1, i / n * n + k) * input(2, k * n + i % n))
            .sum()
    })
}

/// A unit is one replay.
fn run_graph(device: Device, case: &Case) -> Result<()> {
    const KERNELS: usize = 100;
    let (x, mut y) = (
        upload(device, 1, case.count)?,
        upload(device, 2, case.count)?,
    );
    let mut graph: Graph = Graph::record(device, |stream| {
        let shape: Shape = Shape::cover(case.count, BLOCK as u32).on(stream);
        (0..KERNELS)
            .try_for_each(|_| kernels::saxpy::launch(shape.clone(), 0.5, &x, &mut y).detach())
    })?;
    let mut launches: usize = 0;
    repeat_launches(device, case, 1, || {
        launches += KERNELS;
        graph.launch(device.stream(), (&x, &mut y))
    });
    // So many additions round noticeably, so the reference rounds in the same way.
    let add = |sum: f32, i: usize| 0.5_f32.mul_add(input(1, i) as f32, sum);
    compare(&y, 61, |i| {
        (0..launches)
            .fold(input(2, i) as f32, |sum, _| add(sum, i))
            .into()
    })
}

fn run_empty(_: Device, case: &Case) -> Result<()> {
    // The image has std, and its server is running.
    kernels::greet::launch(Shape::new(1, 1)).wait()?;
    repeat(case.each, || {
        time(|| {
            for _ in 0..case.each {
                kernels::empty::launch(Shape::new(1, 32))
                    .wait()
                    .expect("the kernel succeeds");
            }
        })
    });
    Ok(())
}

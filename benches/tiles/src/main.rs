//! The cases of the tensor cores. Each prints some of its results, which must agree with those of its baseline:
//! `baselines/products.cuh` or `baselines/attention.py`.

#[path = "../../../examples/host/tensor-cores/src/attention.rs"]
mod attention;
#[path = "../../measure.rs"]
mod measure;

use attention::{HEAD, attend};
use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Device, Instance, Launch, Result, Shape};
use gpustd::tile::{Block, Matrix};
use half::bf16;
use measure::{Case, repeat, time};

/// The depth and the columns of each of GPT-2's products, with its vocabulary padded to a multiple of 128.
const GPT2: [(usize, usize); 5] = [
    (768, 2304),
    (768, 768),
    (768, 3072),
    (3072, 768),
    (768, 50_304),
];
/// 16 sequences of 12 heads.
const SEQUENCES: usize = 16 * 12;
/// The results of each product that are printed.
const SHOWN: usize = 64;

#[gpustd::kernel(instances(<128, 256>, <256, 128>))]
fn multiply<const R: usize, const C: usize>(
    a: Matrix<bf16>,
    b: Matrix<bf16>,
    c: Block<bf16, R, C>,
) {
    let (rows, columns) = (
        a.across::<R, 64>(c.row(), 0),
        b.down::<64, C>(0, c.column()),
    );
    let mut sums = c.zeros();
    c.for_each(rows, columns, a.columns().div_ceil(64), |_, a, b| {
        sums.add_product(a, b)
    });
    c.store(&sums);
}

/// The baselines make the same numbers.
fn number(index: usize) -> u32 {
    let bits: u64 = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}

/// From -1 to 1.
#[gpustd::kernel]
fn scatter(seed: usize, mut values: Disjoint<bf16>) {
    for (index, value) in values.iter_mut() {
        *value =
            bf16::from_f32((number(index + (seed << 32)) >> 8) as f32 / (1 << 23) as f32 - 1.0);
    }
}

fn random(device: Device, seed: usize, len: usize) -> Result<Buffer<bf16>> {
    let mut values: Buffer<bf16> = Buffer::unfilled(device, len)?;
    scatter::launch(Shape::cover(len, 256), seed, &mut values).wait()?;
    Ok(values)
}

fn show(results: &Buffer<bf16>) -> Result<()> {
    for place in (0..SHOWN).map(|index| number(index) as usize % results.len()) {
        println!("{}", results.view(place..=place)?.to_vec()?[0]);
    }
    Ok(())
}

/// Samples `case.each` rounds of launches, each of which does that many operations.
fn sample_rounds(
    device: Device,
    case: &Case,
    operations: usize,
    mut round: impl FnMut() -> Vec<Launch>,
) {
    repeat(operations * case.each, || {
        time(|| {
            (0..case.each)
                .flat_map(|_| round())
                .try_for_each(Launch::detach)
                .unwrap();
            device.stream().synchronize().unwrap();
        })
    });
}

/// Products of `case.count` rows, with each of those depths and columns.
fn products<const R: usize, const C: usize>(
    device: Device,
    case: &Case,
    shapes: &[(usize, usize)],
) -> Result<()>
where
    multiply<R, C>: Instance,
{
    let (rows, mut matrices) = (case.count, Vec::new());
    for &(depth, columns) in shapes {
        let (a, b) = (
            random(device, 1, rows * depth)?,
            random(device, 2, depth * columns)?,
        );
        matrices.push((
            a,
            b,
            Buffer::unfilled(device, rows * columns)?,
            depth,
            columns,
        ));
    }
    let operations: usize = shapes
        .iter()
        .map(|(depth, columns)| 2 * rows * depth * columns)
        .sum();
    sample_rounds(device, case, operations, || {
        let launches = matrices.iter_mut().map(|(a, b, c, depth, columns)| {
            multiply::<R, C>::launch(
                Shape::tiles(),
                (&*a, rows, *depth),
                (&*b, *depth, *columns),
                (c, rows, *columns),
            )
        });
        launches.collect()
    });
    matrices.iter().try_for_each(|(_, _, c, ..)| show(c))
}

/// Sequences of `case.count` tokens. Only the half of the scores that is not masked counts as work.
fn run_attention(device: Device, case: &Case) -> Result<()> {
    let rows: usize = SEQUENCES * case.count;
    let [q, k, v] = [1, 2, 3].map(|seed| random(device, seed, rows * HEAD));
    let (q, k, v, mut out) = (q?, k?, v?, Buffer::unfilled(device, rows * HEAD)?);
    sample_rounds(device, case, 2 * rows * case.count * HEAD, || {
        let [q, k, v] = [&q, &k, &v].map(|matrix| (matrix, rows, HEAD));
        vec![attend::launch(
            Shape::tiles(),
            q,
            k,
            v,
            case.count as u32,
            (&mut out, rows, HEAD),
        )]
    });
    show(&out)
}

fn main() -> Result<()> {
    let (case, device) = (Case::from_arguments(), Device::get()?);
    let square: &[(usize, usize)] = &[(case.count, case.count)];
    match case.name.as_str() {
        "gemm_4096" | "gemm_8192" | "gemm_odd" => products::<128, 256>(device, &case, square),
        "gemm_gpt2" => products::<128, 256>(device, &case, &GPT2),
        "gemm_sm80" => products::<256, 128>(device, &case, square),
        "attention" => run_attention(device, &case),
        other => panic!("there is no case {other}"),
    }
}

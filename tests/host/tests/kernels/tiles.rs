//! Kernels that work on tiles. Their numbers are small and whole, so every sum is exact in any order.

use gpustd::host::{Buffer, Error, Graph, Instance, Shape};
use gpustd::tile::{Block, Matrix, Number};
use gpustd::{gpu, kernel};
use gpustd_host_tests::{assert_fails, device};
use half::{bf16, f16};

/// With `A` or `B`, that matrix is given as its transpose.
#[kernel(instances(
    <bf16, f32, 128, 256, false, false>,
    <f16, f16, 64, 192, false, true>,
    <bf16, bf16, 256, 64, true, false>,
    <f32, f32, 64, 64, false, true>,
    <f32, f32, 64, 128, true, false>,
))]
fn multiply<T: Number, U: Number, const R: usize, const C: usize, const A: bool, const B: bool>(
    a: Matrix<T>,
    b: Matrix<T>,
    c: Block<U, R, C>,
) {
    let (row, column, mut sums) = (c.row(), c.column(), c.zeros());
    if const { A } {
        let (left, right) = (a.down::<64, R>(0, row), b.down::<64, C>(0, column));
        c.for_each(left, right, a.rows().div_ceil(64), |_, a, b| {
            sums.add_product(a.transposed(), b)
        });
    } else if const { B } {
        let (left, right) = (a.across::<R, 64>(row, 0), b.across::<C, 64>(column, 0));
        c.for_each(left, right, a.columns().div_ceil(64), |_, a, b| {
            sums.add_product(a, b.transposed())
        });
    } else {
        let (left, right) = (a.across::<R, 64>(row, 0), b.down::<64, C>(0, column));
        c.for_each(left, right, a.columns().div_ceil(64), |_, a, b| {
            sums.add_product(a, b)
        });
    }
    c.store(&sums);
}

trait Small: Number + Into<f32> {
    fn of(value: f32) -> Self;
}

macro_rules! small {
    ($($type:ty = $round:expr),*) => {$(
        impl Small for $type {
            fn of(value: f32) -> Self {
                $round(value)
            }
        }
    )*};
}

small!(f32 = f32::from, f16 = f16::from_f32, bf16 = bf16::from_f32);

/// From -3 to 3.
fn entry(seed: usize, row: usize, column: usize) -> f32 {
    let mixed = ((row * 1021 + column + seed * 7919) as u32).wrapping_mul(0x9e37_79b9) >> 20;
    (mixed % 7) as f32 - 3.0
}

fn table(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f32) -> Vec<f32> {
    (0..rows * columns)
        .map(|index| entry(index / columns, index % columns))
        .collect()
}

fn upload<T: Small>(values: &[f32]) -> Buffer<T> {
    Buffer::from_slice(
        device(),
        &Vec::from_iter(values.iter().map(|&value| T::of(value))),
    )
    .unwrap()
}

#[track_caller]
fn assert_holds<T: Small>(buffer: &Buffer<T>, expected: &[f32], what: &str) {
    let found = buffer.to_vec().unwrap().into_iter().map(T::into);
    let pairs = found.zip(expected.iter().map(|&value| T::of(value).into()));
    let wrong: Vec<(usize, (f32, f32))> = pairs.enumerate().filter(|(_, (a, b))| a != b).collect();
    assert!(
        wrong.is_empty(),
        "{what}: {} are wrong, first {:?}",
        wrong.len(),
        &wrong[..wrong.len().min(6)]
    );
}

fn check_product<T: Small, U: Small, const R: usize, const C: usize, const A: bool, const B: bool>(
    shape: Shape,
    [m, k, n]: [usize; 3],
) where
    multiply<T, U, R, C, A, B>: Instance,
{
    let matrix = |seed, rows, columns, is_flipped| match is_flipped {
        true => (
            upload::<T>(&table(columns, rows, |i, j| entry(seed, j, i))),
            columns,
            rows,
        ),
        false => (
            upload::<T>(&table(rows, columns, |i, j| entry(seed, i, j))),
            rows,
            columns,
        ),
    };
    let (a, b, mut c) = (
        matrix(1, m, k, A),
        matrix(2, k, n, B),
        upload::<U>(&vec![99.0; m * n + 1]),
    );
    let mut inside = c.view_mut(..m * n).unwrap();
    multiply::<T, U, R, C, A, B>::launch(
        shape,
        (&a.0, a.1, a.2),
        (&b.0, b.1, b.2),
        (&mut inside, m, n),
    )
    .wait()
    .unwrap();
    let (left, right) = (
        table(m, k, |i, d| entry(1, i, d)),
        table(n, k, |j, d| entry(2, d, j)),
    );
    let mut expected = table(m, n, |i, j| {
        (0..k).fold(0.0, |sum, d| sum + left[i * k + d] * right[j * k + d])
    });
    expected.push(99.0);
    assert_holds(&c, &expected, &format!("{m} by {k} by {n}"));
}

/// Whole tiles; ragged ones that are aligned, in part and not at all; and nothing.
const SHAPES: [[usize; 3]; 7] = [
    [64, 64, 64],
    [136, 72, 264],
    [8, 72, 67],
    [67, 131, 65],
    [1, 1, 1],
    [8, 0, 8],
    [0, 8, 8],
];

#[test]
fn bf16_sums_to_f32() {
    for sizes in SHAPES {
        check_product::<bf16, f32, 128, 256, false, false>(Shape::tiles(), sizes);
    }
}

/// Each row of the left factor is three of `a`'s, five apart.
#[kernel]
fn multiply_wrapped(a: Matrix<bf16>, b: Matrix<bf16>, c: Block<f32, 64, 64>) {
    let (left, right) = (
        a.across::<64, 64>(c.row(), 0).wrap_down(5),
        b.down::<64, 64>(0, c.column()),
    );
    let mut sums = c.zeros();
    c.for_each(left, right, b.rows() / 64, |_, a, b| sums.add_product(a, b));
    c.store(&sums);
}

#[test]
fn a_run_wraps_down_at_the_right_edge() {
    for width in [24_usize, 64, 72, 67] {
        let (m, n, padded) = (70, 8, width.next_multiple_of(64));
        let a = upload::<bf16>(&table(m, width, |i, j| entry(1, i, j)));
        let b = upload::<bf16>(&table(3 * padded, n, |i, j| entry(2, i, j)));
        let mut c = upload::<f32>(&vec![99.0; m * n]);
        multiply_wrapped::launch(
            Shape::tiles(),
            (&a, m, width),
            (&b, 3 * padded, n),
            (&mut c, m, n),
        )
        .wait()
        .unwrap();
        let expected = table(m, n, |i, j| {
            let parts = (0..3).filter(|part| i + 5 * part < m);
            let places = parts.flat_map(|part| (0..width).map(move |d| (part, d)));
            places.fold(0.0, |sum, (part, d)| {
                sum + entry(1, i + 5 * part, d) * entry(2, part * padded + d, j)
            })
        });
        assert_holds(&c, &expected, &format!("{width} columns"));
    }
}

#[test]
fn f16_times_a_transpose() {
    for sizes in SHAPES {
        check_product::<f16, f16, 64, 192, false, true>(Shape::tiles(), sizes);
    }
}

#[test]
fn a_transpose_times_bf16() {
    for sizes in SHAPES {
        check_product::<bf16, bf16, 256, 64, true, false>(Shape::tiles(), sizes);
    }
}

#[test]
fn tf32_times_a_transpose() {
    for sizes in SHAPES {
        check_product::<f32, f32, 64, 64, false, true>(Shape::tiles(), sizes);
    }
}

#[test]
fn a_transpose_times_tf32() {
    for sizes in SHAPES {
        check_product::<f32, f32, 64, 128, true, false>(Shape::tiles(), sizes);
    }
}

#[test]
fn a_ring_of_any_length_goes_round() {
    let bytes = (1..=6).map(|stages| 1024 + stages * (32 << 10));
    for bytes in bytes.filter(|&bytes| bytes <= device().info().shared_bytes) {
        for depth in [64 * 12, 64 * 7 + 1] {
            check_product::<f32, f32, 64, 64, false, true>(
                Shape::tiles().shared_bytes(bytes),
                [16, depth, 16],
            );
        }
    }
}

#[test]
fn every_tile_of_a_tall_output_has_its_block() {
    check_product::<f32, f32, 64, 64, false, true>(Shape::tiles(), [64 * 17 + 4, 4, 68]);
}

#[test]
fn an_f32_is_read_as_a_tf32() {
    let (a, mut c) = (
        upload::<f32>(&[1.0 + 1.75 / 1024.0; 4]),
        upload::<f32>(&[0.0]),
    );
    let ones = upload::<f32>(&[1.0; 4]);
    multiply::<f32, f32, 64, 64, false, true>::launch(
        Shape::tiles(),
        (&a, 1, 4),
        (&ones, 1, 4),
        (&mut c, 1, 1),
    )
    .wait()
    .unwrap();
    assert_eq!(c.to_vec().unwrap(), [4.0 + 4.0 / 1024.0]);
}

/// Two products in a row: `a` times `a`, and that times `b`, with a little added that rounding drops.
#[kernel(instances(<bf16, 64, 128>, <f16, 256, 64>, <f32, 128, 64>))]
fn chain<T: Number, const R: usize, const K: usize>(
    a: Matrix<T>,
    b: Matrix<T>,
    c: Block<f32, R, 64>,
) {
    let (left, right) = (
        c.load::<_, R, 64>(a, c.row(), 0),
        c.load::<_, 64, K>(a, 0, 0),
    );
    let first = c
        .product(left, right)
        .map(|sum| (sum as i32 % 4) as f32 * (1.0 + 1.0 / 8192.0));
    let mut sums = c.zeros();
    sums.add_tile_product(&first, c.load::<_, K, 64>(b, 0, 0));
    sums.add_tile_product(&first, c.load::<_, 64, K>(b, 0, 0).transposed());
    c.store(&sums);
}

fn check_chain<T: Small, const R: usize, const K: usize>()
where
    chain<T, R, K>: Instance,
{
    for n in [136, 131] {
        let [a, b] = [1, 2].map(|seed| upload::<T>(&table(n, n, |i, j| entry(seed, i, j))));
        let mut c = upload::<f32>(&vec![99.0; n * 64]);
        chain::<T, R, K>::launch(Shape::tiles(), (&a, n, n), (&b, n, n), (&mut c, n, 64))
            .wait()
            .unwrap();
        let first = table(n, K, |i, j| {
            (0..64)
                .map(|d| entry(1, i, d) * entry(1, d, j))
                .sum::<f32>()
                % 4.0
        });
        let expected = table(n, 64, |i, j| {
            (0..K)
                .map(|d| first[i * K + d] * (entry(2, d, j) + entry(2, j, d)))
                .sum()
        });
        assert_holds(&c, &expected, &format!("{n} rows"));
    }
}

#[test]
fn a_tile_is_rounded_and_used_as_a_left_factor() {
    check_chain::<bf16, 64, 128>();
    check_chain::<f16, 256, 64>();
    check_chain::<f32, 128, 64>();
}

/// Takes the tile of `a` at column `skip`, and fails in the place that `fault` names.
#[kernel]
fn reshape(a: Matrix<f16>, skip: usize, fault: u32, bias: &[f32], out: Block<f32, 64, 64>) {
    assert_eq!(a.rows(), out.rows());
    let a_tile = out.load::<_, 64, 64>(a, 0, skip);
    let places = out
        .zeros::<64>()
        .map_indexed(|_, row, column| (row * 3 + column) as f32 % 4.0);
    let (mut room, mut sums) = (out.room::<f16, 64>(), out.zeros());
    out.for_each(
        a.down::<64, 64>(0, 0),
        a.down::<64, 64>(0, 0),
        4,
        |step, _, _| {
            let scaled = places.map_indexed(|value, row, column| {
                assert!(
                    (fault, step, row, column) != (1, 1, 0, 0),
                    "the first lane fails"
                );
                assert!((fault, step, row) != (2, 2, 40), "a row fails");
                value - 1.0
            });
            sums.add_product(a_tile, room.fill(&scaled).transposed());
            assert!((fault, step) != (3, 0), "all fail at step {step}");
        },
    );
    let spread = sums
        .row_max()
        .zip(&places.row_sum(), |top, total| top + total);
    let result = sums
        .map_rows(&spread, |sum, spread| sum - spread)
        .zip(&places, |a, b| a + b);
    out.store_with(&result, |value, row, column| {
        value + bias[column] * row as f32
    });
}

fn run_reshape(rows: usize, skip: usize, fault: u32, biases: usize) -> Result<Buffer<f32>, Error> {
    let a = upload::<f16>(&table(50, 80, |i, j| entry(3, i, j)));
    let (bias, mut out) = (
        upload::<f32>(&vec![0.5; biases]),
        upload::<f32>(&vec![0.0; rows * 60]),
    );
    reshape::launch(
        Shape::tiles(),
        (&a, 50, 80),
        skip,
        fault,
        &bias,
        (&mut out, rows, 60),
    )
    .wait()?;
    Ok(out)
}

#[test]
fn tiles_are_mapped_folded_and_multiplied_again() {
    let place = |row: usize, column: usize| ((row * 3 + column) % 4) as f32;
    for skip in [0, 3, 24, usize::MAX] {
        let a = |i, d: usize| {
            if d.saturating_add(skip) < 80 {
                entry(3, i, d + skip)
            } else {
                0.0
            }
        };
        let sums = table(50, 64, |i, j| {
            (0..64).map(|d| 4.0 * a(i, d) * (place(j, d) - 1.0)).sum()
        });
        let spread = |i: usize| {
            sums[i * 64..][..64]
                .iter()
                .copied()
                .fold(f32::MIN, f32::max)
                + 96.0
        };
        let expected = table(50, 60, |i, j| {
            sums[i * 64 + j] - spread(i) + place(i, j) + 0.5 * i as f32
        });
        assert_holds(
            &run_reshape(50, skip, 0, 60).unwrap(),
            &expected,
            &format!("from column {skip}"),
        );
    }
}

#[test]
fn a_panic_anywhere_fails_only_its_launch() {
    assert_fails(run_reshape(49, 0, 0, 60), "left: 50\n right: 49");
    assert_fails(run_reshape(50, 0, 1, 60), "the first lane fails");
    assert_fails(run_reshape(50, 0, 2, 60), "a row fails");
    assert_fails(run_reshape(50, 0, 3, 60), "all fail at step 0");
    assert_fails(
        run_reshape(50, 0, 0, 59),
        "the len is 59 but the index is 59",
    );
    run_reshape(50, 0, 0, 60).unwrap();
}

#[kernel]
fn untiled() {}

#[test]
fn a_bad_shape_is_an_error_with_its_values() {
    let (a, mut c) = (upload::<f32>(&[1.0; 6]), upload::<f32>(&[0.0; 4]));
    let mut run = |shape, rows, columns| {
        multiply::<f32, f32, 64, 64, false, true>::launch(
            shape,
            (&a, rows, columns),
            (&a, 2, 3),
            (&mut c, 2, 2),
        )
        .wait()
    };
    assert_fails(
        run(Shape::tiles(), 2, 4),
        "2 rows and 4 columns has 8 elements, and its buffer has 6",
    );
    assert_fails(
        run(Shape::tiles(), usize::MAX, 2),
        "may have 1073741824 of each",
    );
    assert_fails(
        run(Shape::new(1, 128), 2, 3),
        "its shape is `Shape::tiles()`",
    );
    assert_fails(run(Shape::tiles().shared_bytes(8), 2, 3), "and has 8");
    assert_fails(
        run(Shape::tiles().shared_bytes(20_000), 2, 3),
        "need 32768 bytes of shared memory",
    );
    assert_fails(
        untiled::launch(Shape::tiles()).wait(),
        "is for a kernel that takes a `Block`",
    );
}

#[test]
fn a_graph_and_a_name_launch_tiles_too() {
    let (a, mut c) = (upload::<f32>(&[2.0; 8]), upload::<f32>(&[0.0; 4]));
    let mut graph = Graph::record(device(), |stream| {
        let shape = Shape::tiles().on(stream);
        multiply::<f32, f32, 64, 64, false, true>::launch(
            shape,
            (&a, 2, 4),
            (&a, 2, 4),
            (&mut c, 2, 2),
        )
        .detach()
    })
    .unwrap();
    graph
        .launch(device().stream(), (&a, &mut c))
        .wait()
        .unwrap();
    assert_eq!(c.to_vec().unwrap(), [16.0; 4]);
    let named = gpu::custom("multiply_f32_f32_64_128_true_false").shape(Shape::tiles());
    let launch = named
        .prepare()
        .unwrap()
        .launch(((&a, 4, 2), (&a, 4, 2), (&mut c, 2, 2)));
    launch.unwrap();
    assert_eq!(c.to_vec().unwrap(), [16.0; 4]);
}

//! Structs and other crates' types, in buffers and in shared memory.

use glam::{Mat4, Vec4};
use gpustd::device::{Disjoint, Lane, shared};
use gpustd::host::{Buffer, Shape};
use gpustd::{AnyBits, DeviceCopy, Plain, kernel};
use gpustd_host_tests::{assert_fails, device};
use num_complex::Complex32;

#[kernel]
fn turn(by: Plain<Complex32>, input: &[Plain<Complex32>], mut output: Disjoint<Plain<Complex32>>) {
    output
        .iter_mut()
        .for_each(|(i, value)| **value = *input[i] * *by);
}

#[test]
fn complex_numbers_go_to_a_kernel_and_back() {
    let values = [Complex32::new(1.0, 2.0), Complex32::new(-3.0, 0.5)];
    let input = Buffer::from_slice(device(), Plain::wrap(&values)).unwrap();
    let mut output = Buffer::unfilled(device(), 2).unwrap();
    turn::launch(Shape::new(1, 32), Plain(Complex32::I), &input, &mut output)
        .wait()
        .unwrap();
    assert_eq!(
        Plain::peel(&output.to_vec().unwrap()),
        values.map(|value| value * Complex32::I)
    );
}

#[kernel]
fn transform_in_reverse(lane: Lane, matrix: Plain<Mat4>, mut points: Disjoint<Plain<Vec4>>) {
    let (all, own) = (shared!(lane, [Plain<Vec4>; 32]), lane.index_in_block());
    let point = points.get_mut().unwrap();
    all.set(own, *point);
    lane.sync_block();
    **point = *matrix * *all.get(31 - own);
}

#[test]
fn glams_vectors_pass_through_shared_memory() {
    let points: Vec<Vec4> = (0..32)
        .map(|i| Vec4::new(i as f32, 1.0, -2.0, 1.0))
        .collect();
    let matrix = Mat4::from_cols_array(&std::array::from_fn(|i| i as f32));
    let mut buffer = Buffer::from_slice(device(), Plain::wrap(&points)).unwrap();
    transform_in_reverse::launch(Shape::new(1, 32), Plain(matrix), &mut buffer)
        .wait()
        .unwrap();
    let expected: Vec<Vec4> = points.iter().rev().map(|&point| matrix * point).collect();
    assert_eq!(Plain::peel(&buffer.to_vec().unwrap()), expected);
}

/// It has padding.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy, AnyBits)]
#[repr(C)]
struct Body {
    kind: u8,
    place: [f32; 3],
    charge: i16,
    id: u128,
}

#[kernel]
fn pass_bodies_on(lane: Lane, mut bodies: Disjoint<Body>) {
    let (all, own) = (lane.dynamic_shared::<Body>(), lane.index_in_block());
    let (body, last) = (bodies.get_mut().unwrap(), all.len() - 1);
    all.set(last - own, *body);
    lane.sync_block();
    *body = all.get(last - (own + 1) % lane.block_len());
}

#[test]
fn structs_fill_all_the_shared_memory_that_the_device_has() {
    let body = |i: u8| Body {
        kind: i,
        place: [1.0, 2.0, 3.0].map(|scale| scale * f32::from(i)),
        charge: -i16::from(i),
        id: u128::MAX / (u128::from(i) + 1),
    };
    let mut bodies: Vec<Body> = (0..64).map(body).collect();
    let mut buffer = Buffer::from_slice(device(), &bodies).unwrap();
    let (most, shape) = (device().info().shared_bytes, |bytes| {
        Shape::new(1, 64).shared_bytes(bytes)
    });
    assert!(most >= 64 << 10);
    for bytes in [4096, most, 50 << 10] {
        pass_bodies_on::launch(shape(bytes), &mut buffer)
            .wait()
            .unwrap();
        bodies.rotate_left(1);
        assert_eq!(buffer.to_vec().unwrap(), bodies);
    }
    let too_much = format!(
        "has {} bytes of dynamic shared memory, and may have {most}",
        most + 1
    );
    assert_fails(
        pass_bodies_on::launch(shape(most + 1), &mut buffer).wait(),
        &too_much,
    );
}

/// The least and the greatest of what the lanes have, in each type that has those.
#[kernel]
fn find_extremes(lane: Lane, values: &[f32], mut found: Disjoint<[[f64; 2]; 6]>) {
    macro_rules! extremes {
        ($type:ty) => {{
            let ends = shared!(lane, [$type; 2]);
            (0..2).for_each(|end| ends.set(end, values[0] as $type));
            lane.sync_block();
            ends.fetch_min(0, values[lane.index()] as $type);
            ends.fetch_max(1, values[lane.index()] as $type);
            lane.sync_block();
            [ends.get(0) as f64, ends.get(1) as f64]
        }};
    }
    let all = [
        extremes!(f32),
        extremes!(f64),
        extremes!(i32),
        extremes!(i64),
        extremes!(u32),
        extremes!(u64),
    ];
    found.get_mut().into_iter().for_each(|found| *found = all);
}

#[test]
fn shared_memory_keeps_the_least_and_the_greatest() {
    let found = |values: &[f32]| {
        let mut found = Buffer::unfilled(device(), 1).unwrap();
        let (shape, values) = (
            Shape::new(1, values.len() as u32),
            Buffer::from_slice(device(), values).unwrap(),
        );
        find_extremes::launch(shape, &values, &mut found)
            .wait()
            .unwrap();
        found.to_vec().unwrap()[0]
    };
    let (floats, signed, unsigned) = ([-7.5, 3e9], [-7.0, 3e9], [0.0, 3e9]);
    assert_eq!(
        found(&[2.0, -1.0, f32::NAN, 3e9, -7.5, -f32::NAN, 4.0]),
        [
            floats,
            floats,
            [-7.0, f64::from(i32::MAX)],
            signed,
            unsigned,
            unsigned
        ]
    );
    assert_eq!(found(&[-2.0, -0.5, -9.0])[..2], [[-9.0, -0.5]; 2]);
}

#[derive(Clone, Copy, DeviceCopy, AnyBits)]
#[repr(C, align(16))]
struct Four([f32; 4]);

#[kernel]
fn reverse_fours(lane: Lane, input: &[Four], mut output: Disjoint<Four>) {
    let staged = shared!(lane, [Four; 32]);
    staged.set(lane.index_in_block(), input[lane.index()]);
    lane.sync_block();
    *output.get_mut().unwrap() = staged.get(31 - lane.index_in_block());
}

#[test]
fn a_type_that_is_aligned_to_16_bytes_moves_in_one_instruction() {
    let input = Buffer::from_slice(
        device(),
        &Vec::from_iter((0..32).map(|i| Four([i as f32; 4]))),
    )
    .unwrap();
    let mut output = Buffer::unfilled(device(), 32).unwrap();
    reverse_fours::launch(Shape::new(1, 32), &input, &mut output)
        .wait()
        .unwrap();
    assert_eq!(output.to_vec().unwrap()[1].0, [30.0; 4]);
    for access in ["ld.global", "st.shared", "ld.shared", "st.global"] {
        let is_wide = |line: &str| {
            line.contains(access)
                && [".v4.b32", ".v2.b64"]
                    .iter()
                    .any(|wide| line.contains(wide))
        };
        assert!(
            reverse_fours::PTX_STR.lines().any(is_wide),
            "{access}: {}",
            reverse_fours::PTX_STR
        );
    }
}

#[test]
fn a_kernels_own_shared_memory_counts_towards_the_limit() {
    let (input, mut output) = (
        Buffer::unfilled(device(), 32).unwrap(),
        Buffer::unfilled(device(), 32).unwrap(),
    );
    let shape = Shape::new(1, 32).shared_bytes(device().info().shared_bytes - 256);
    assert_fails(
        reverse_fours::launch(shape, &input, &mut output).wait(),
        "of dynamic shared memory, and may have",
    );
}

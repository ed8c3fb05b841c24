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

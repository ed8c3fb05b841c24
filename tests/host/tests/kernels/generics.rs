//! Kernels that are generic over types and constants.

use std::iter::Sum;

use gpustd::device::{Disjoint, Lane, Shared, shared};
use gpustd::host::{Buffer, Instance, Shape};
use gpustd::{AnyBits, DeviceCopy, gpu, kernel};
use gpustd_host_tests::device;

const WIDE: usize = 4;

#[kernel(instances(<f32, 2>, <u8, 2>, <u8, WIDE>))]
fn add_runs<T: DeviceCopy + Sum, const N: usize>(input: &[T], mut sums: Disjoint<T>) {
    for (i, sum) in sums.iter_mut() {
        *sum = input[i * N..][..N].iter().copied().sum();
    }
}

fn sums<T: DeviceCopy + Sum, const N: usize>(values: &[T]) -> Vec<T>
where
    add_runs<T, N>: Instance,
{
    let input = Buffer::from_slice(device(), values).unwrap();
    let mut sums = Buffer::filled(device(), values[0], values.len() / N).unwrap();
    add_runs::<T, N>::launch(Shape::new(1, 32), &input, &mut sums)
        .wait()
        .unwrap();
    sums.to_vec().unwrap()
}

#[test]
fn each_instance_has_its_own_types_and_constants() {
    assert_eq!(sums::<f32, 2>(&[0.5, 1.0, 2.0, 4.0]), [1.5, 6.0]);
    assert_eq!(sums::<u8, 2>(&[1, 2, 3, 4]), [3, 7]);
    assert_eq!(sums::<u8, 4>(&[1, 2, 3, 4]), [10]);
    assert!(add_runs::<u8, 4>::PTX_STR.contains(".entry add_runs_u8_WIDE("));
}

#[kernel(instances(<u8, 16>, <f64, 48>))]
fn mirror<T: AnyBits, const HALF: usize>(lane: Lane, mut values: Disjoint<T>) {
    let (staged, own) = (shared!(lane, [T; 2 * HALF]), lane.index_in_block());
    let value = values.get_mut().unwrap();
    staged.set(own, *value);
    lane.sync_block();
    *value = staged.get(staged.len() - 1 - own);
}

#[test]
fn shared_memory_follows_an_instances_type_and_constant() {
    let mut bytes = Buffer::from_slice(device(), &Vec::from_iter(0..32)).unwrap();
    mirror::<u8, 16>::launch(Shape::new(1, 32), &mut bytes)
        .wait()
        .unwrap();
    assert_eq!(bytes.to_vec().unwrap(), Vec::from_iter((0..32).rev()));
    let numbers = (0..96).map(f64::from);
    let mut floats = Buffer::from_slice(device(), &Vec::from_iter(numbers.clone())).unwrap();
    mirror::<f64, 48>::launch(Shape::new(1, 96), &mut floats)
        .wait()
        .unwrap();
    assert_eq!(floats.to_vec().unwrap(), Vec::from_iter(numbers.rev()));
}

fn scratch<T: AnyBits, const N: usize>(lane: Lane) -> Shared<T> {
    shared!(lane, [T; N])
}

#[inline(never)]
fn read_scratch(lane: Lane) -> u32 {
    scratch::<u32, 4>(lane).get(0)
}

#[kernel]
fn keep_apart(lane: Lane, which: bool, mut seen: Disjoint<[u32; 5]>) {
    let (left, right) = (shared!(lane, [u32; 4]), shared!(lane, [u32; 4]));
    scratch::<u32, 4>(lane).set(0, 1);
    scratch::<i32, 4>(lane).set(0, 2);
    scratch::<u32, 5>(lane).set(0, 3);
    right.set(0, 4);
    if which { left } else { right }.set(0, 5);
    *seen.get_mut().unwrap() = [
        read_scratch(lane),
        scratch::<i32, 4>(lane).get(0) as u32,
        scratch::<u32, 5>(lane).get(0),
        right.get(0),
        left.get(0),
    ];
}

#[test]
fn each_site_type_and_length_has_one_shared_array() {
    let mut seen = Buffer::filled(device(), [0; 5], 1).unwrap();
    keep_apart::launch(Shape::new(1, 1), true, &mut seen)
        .wait()
        .unwrap();
    assert_eq!(seen.to_vec().unwrap(), [[1, 2, 3, 4, 5]]);
}

trait Rule {
    type Output: DeviceCopy;
    fn apply(index: usize) -> Self::Output;
}

struct Halves;
struct IsOdd;

impl Rule for Halves {
    type Output = f64;
    fn apply(index: usize) -> f64 {
        index as f64 / 2.0
    }
}

impl Rule for IsOdd {
    type Output = bool;
    fn apply(index: usize) -> bool {
        index % 2 == 1
    }
}

#[kernel(instances(<Halves>, <IsOdd>))]
fn tabulate<R>(lane: Lane, mut table: Disjoint<R::Output>)
where
    R: Rule,
{
    if let Some(entry) = table.get_mut() {
        *entry = R::apply(lane.index());
    }
}

#[test]
fn a_parameter_has_an_associated_type_and_an_instance_has_a_name() {
    let mut halves = Buffer::filled(device(), 9.0, 3).unwrap();
    tabulate::<Halves>::launch(Shape::new(1, 32), &mut halves)
        .wait()
        .unwrap();
    assert_eq!(halves.to_vec().unwrap(), [0.0, 0.5, 1.0]);
    assert_eq!(
        gpu::launch::<bool>("tabulate_IsOdd", 3, 32).unwrap(),
        [false, true, false]
    );
    assert!(gpu::launch::<u8>("tabulate_IsOdd", 3, 32).is_err());
}

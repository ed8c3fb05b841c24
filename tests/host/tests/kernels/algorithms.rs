//! A buffer's sort, scan, reduce and filter agree with plain loops, at awkward sizes.

use std::fmt::Debug;

use gpustd::device::Word;
use gpustd::host::{Buffer, Device, Error, Operation};
use gpustd::{DeviceCopy, gpu, par};

fn sizes() -> [usize; 6] {
    let large = if device().is_gpu() { 3_000_001 } else { 70_001 };
    [0, 1, 17, 4096, 4097, large]
}

fn device() -> Device {
    Device::get().unwrap()
}

fn upload<T: DeviceCopy>(values: &[T]) -> Buffer<T> {
    Buffer::from_slice(device(), values).unwrap()
}

fn made<T>(len: usize, make: fn(u64) -> T) -> Vec<T> {
    let mix = |seed: u64| {
        let bits = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (bits ^ bits >> 32)
            .wrapping_mul(0xd6e8_feb8_6659_fd93)
            .rotate_left(29)
    };
    (0..len as u64).map(mix).map(make).collect()
}

fn sorts<T: Word + DeviceCopy, K: Ord>(sizes: &[usize], make: fn(u64) -> T, key: fn(&T) -> K) {
    for &len in sizes {
        let mut numbers = made(len, make);
        let mut buffer = upload(&numbers);
        let address = buffer.address();
        buffer.sort().unwrap();
        numbers.sort_by_key(key);
        let sorted = buffer.to_vec().unwrap();
        assert!(sorted.iter().map(key).eq(numbers.iter().map(key)), "{len}");
        assert_eq!(buffer.address(), address);
    }
}

fn combines<T: Word + DeviceCopy + PartialEq + Debug>(
    numbers: &[T],
    operation: Operation,
    combine: fn(T, T) -> T,
) {
    let mut totals = numbers.to_vec();
    (1..totals.len()).for_each(|index| totals[index] = combine(totals[index - 1], totals[index]));
    let mut buffer = upload(numbers);
    assert_eq!(buffer.reduce(operation).unwrap(), totals.last().copied());
    buffer.scan(operation).unwrap();
    assert!(
        buffer.to_vec().unwrap() == totals,
        "{operation:?} of {}",
        numbers.len()
    );
}

fn filters<T: DeviceCopy + PartialEq>(make: fn(u64) -> T, mark: fn(u64) -> bool) {
    for len in sizes() {
        let (items, marks) = (made(len, make), made(len, mark));
        let kept = upload(&items).filter(&upload(&marks)).unwrap();
        let expected = items
            .into_iter()
            .zip(marks)
            .filter(|pair| pair.1)
            .map(|pair| pair.0);
        assert!(kept.to_vec().unwrap().into_iter().eq(expected), "{len}");
    }
}

#[test]
fn every_type_of_integer_is_sorted_scanned_and_reduced() {
    macro_rules! integers {
        ($($type:ty)*) => {$(
            sorts(&[4500], |bits| bits as $type, |&number| number);
            let odd = made(4500, |bits| bits as $type | 1);
            combines(&odd, Operation::Sum, <$type>::wrapping_add);
            combines(&odd, Operation::Product, <$type>::wrapping_mul);
            combines(&odd, Operation::Min, <$type>::min);
            combines(&odd, Operation::Max, <$type>::max);
        )*};
    }
    integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
}

#[test]
fn any_length_is_sorted_scanned_and_reduced() {
    sorts(&sizes(), |bits| bits as u32, |&number| number);
    for len in sizes() {
        combines(&made(len, |bits| bits), Operation::Sum, u64::wrapping_add);
    }
}

#[test]
fn floats_sort_in_their_total_order() {
    let order = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let mut floats = made(9000, f64::from_bits);
    floats.extend([f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY]);
    let mut buffer = upload(&floats);
    buffer.sort().unwrap();
    floats.sort_by_key(|float| order(float.to_bits() as i64));
    let sorted = buffer.to_vec().unwrap();
    assert!(
        sorted
            .iter()
            .zip(&floats)
            .all(|(a, b)| a.total_cmp(b).is_eq())
    );
    sorts(&[9000], |bits| bits as i16 as f32, |&float| float as i16);
}

#[test]
fn the_least_and_greatest_float_pass_over_nan() {
    let mut floats = made(5000, |bits| bits as i32 as f32);
    floats[1..]
        .iter_mut()
        .step_by(3)
        .for_each(|float| *float = f32::NAN);
    combines(&floats, Operation::Min, f32::min);
    combines(&floats, Operation::Max, f32::max);
    let sum = upload(&[-0.0_f64; 3]).reduce(Operation::Sum).unwrap();
    assert_eq!(sum.map(f64::to_bits), Some((-0.0_f64).to_bits()));
}

#[test]
fn a_scan_rounds_as_on_the_host() {
    let mut floats = made(sizes()[5], |bits| bits as i32 as f32 / 7.0);
    let mut buffer = upload(&floats);
    buffer.scan(Operation::Sum).unwrap();
    par::scan(&mut floats, |sum, float| sum + float);
    assert!(buffer.to_vec().unwrap() == floats);
}

#[test]
fn elements_of_any_size_are_filtered() {
    filters(|bits| bits as u32, |bits| bits % 3 == 0);
    filters(|bits| [bits as u8; 3], |_| true);
    filters(|bits| bits as i16, |_| false);
    filters(|bits| u128::from(bits) << 32, |bits| bits % 100 == 0);
}

#[test]
fn marks_of_another_length_are_refused() {
    let error = upload(&[1, 2, 3]).filter(&upload(&[true])).unwrap_err();
    assert!(
        error.to_string().contains("3 elements by 1 marks"),
        "{error}"
    );
}

#[test]
fn their_kernels_are_not_found_by_name() {
    let error = gpu::custom("scan_u32").prepare().unwrap_err();
    assert!(matches!(error, Error::UnknownKernel { .. }), "{error}");
}

#[test]
fn prices_are_sorted_and_added_up() -> Result<(), Error> {
    let mut prices = Buffer::from_slice(Device::get()?, &[3.5_f32, 1.0, 2.0])?;
    prices.sort()?;
    prices.scan(Operation::Sum)?;
    assert_eq!(prices.to_vec()?, [1.0, 3.0, 6.5]);
    Ok(())
}

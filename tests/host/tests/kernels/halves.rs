//! Half floats. The host's arithmetic is the measure.

use std::ops::{Div, Mul, Sub};

use gpustd::device::{AtomicHalf, Disjoint, Half, Lane, Pair};
use gpustd::host::{Buffer, DeviceBox, Instance, Shape};
use gpustd::kernel;
use gpustd_host_tests::device;
use half::{bf16, f16};

trait Arithmetic: Half + Sub<Output = Self> + Mul<Output = Self> {}
impl<T: Half + Sub<Output = T> + Mul<Output = T>> Arithmetic for T {}

trait Float: Arithmetic + Div<Output = Self> + Into<f32> {
    fn of_bits(bits: u16) -> Self;
    fn round(value: f32) -> Self;
    fn round_both(values: [f32; 2]) -> Pair<Self>;
    fn add_in_shared(lane: Lane, value: Self) -> Self;
}

macro_rules! floats {
    ($($type:ident)*) => {$(
        impl Float for $type {
            fn of_bits(bits: u16) -> Self {
                Self::from_bits(bits)
            }

            fn round(value: f32) -> Self {
                Self::from_f32(value)
            }

            fn round_both(values: [f32; 2]) -> Pair<Self> {
                Pair::<Self>::from_f32(values)
            }

            fn add_in_shared(lane: Lane, value: Self) -> Self {
                let totals = lane.dynamic_shared::<Self>();
                totals.set(1, Self::ZERO);
                lane.sync_block();
                totals.fetch_add(1, value);
                lane.sync_block();
                totals.get(1)
            }
        }
    )*};
}

floats!(f16 bf16);

fn results_of<T: Float>(bits: u32) -> [u32; 16]
where
    Pair<T>: Arithmetic,
{
    let mixed = bits.wrapping_mul(0x9e37_79b9);
    let [a, b, c] =
        [bits, mixed >> 16, (mixed >> 5) ^ (bits & 0x7c00)].map(|bits| T::of_bits(bits as u16));
    let (p, q, wide) = (
        Pair([a, c]),
        Pair([b, a]),
        f32::from_bits((bits << 16) | (mixed & 0x9001)),
    );
    let [Pair(s), Pair(d), Pair(m), Pair(f), Pair(r)] = [
        p + q,
        p - q,
        p * q,
        p.mul_add(q, Pair([c, b])),
        T::round_both([wide, -wide]),
    ];
    let results = [
        a + b,
        a - b,
        a * b,
        a / b,
        a.mul_add(b, c),
        s[0],
        s[1],
        d[1],
        m[0],
        m[1],
        f[0],
        f[1],
        r[0],
        r[1],
    ];
    let mut all = [a.into().to_bits(); 16];
    // Arithmetic may give any NaN, but a conversion keeps its bits.
    all[14] = T::round(wide).into().to_bits();
    for (bits, result) in all.iter_mut().zip(results) {
        *bits = Some(result.into())
            .filter(|value: &f32| !value.is_nan())
            .map_or(1, f32::to_bits);
    }
    all
}

#[kernel(instances(<f16>, <bf16>))]
fn compute_all<T: Float>(mut results: Disjoint<[u32; 16]>)
where
    Pair<T>: Arithmetic,
{
    for (i, result) in results.iter_mut() {
        *result = results_of::<T>(i as u32);
    }
}

fn check_arithmetic<T: Float>()
where
    Pair<T>: Arithmetic,
    compute_all<T>: Instance,
{
    let mut results = Buffer::unfilled(device(), 1 << 17).unwrap();
    compute_all::<T>::launch(Shape::new(8, 128), &mut results)
        .wait()
        .unwrap();
    for (bits, found) in results.to_vec().unwrap().into_iter().enumerate() {
        assert_eq!(found, results_of::<T>(bits as u32), "for {bits:#x}");
    }
}

#[test]
fn every_value_computes_as_on_the_host() {
    check_arithmetic::<f16>();
    check_arithmetic::<bf16>();
    for instruction in [
        "add.rn.f16 ",
        "mul.rn.f16 ",
        "fma.rn.f16x2 ",
        "cvt.rn.f16.f32 ",
    ] {
        assert!(
            compute_all::<f16>::PTX_STR.contains(instruction),
            "{instruction}"
        );
    }
}

#[kernel(instances(<f16>, <bf16>))]
fn exchange<T: Float>(
    lane: Lane,
    totals: &[AtomicHalf<T>],
    both: &AtomicHalf<Pair<T>>,
    mut seen: Disjoint<[T; 3]>,
) where
    Pair<T>: Half,
{
    let own = T::round((lane.index() % 4) as f32);
    totals[lane.index() % 2].fetch_add(own);
    both.fetch_add(Pair([own, T::round(-1.0)]));
    let Pair([_, paired]) = lane.shuffle_xor(Pair([own, own + own]), 2);
    *seen.get_mut().unwrap() = [
        lane.shuffle_xor(own, 1),
        paired,
        T::add_in_shared(lane, own),
    ];
}

fn check_exchanges<T: Float>()
where
    Pair<T>: Half,
    exchange<T>: Instance,
{
    let zero = T::round(0.0);
    let (mut totals, mut seen) = (
        Buffer::filled(device(), zero, 3).unwrap(),
        Buffer::unfilled(device(), 64).unwrap(),
    );
    let mut both = DeviceBox::new(device(), Pair([zero; 2])).unwrap();
    exchange::<T>::launch(
        Shape::new(2, 32).shared_bytes(4),
        &mut totals,
        &mut both,
        &mut seen,
    )
    .wait()
    .unwrap();
    let wide = |values: &[T]| Vec::from_iter(values.iter().map(|&value| value.into()));
    assert_eq!(wide(&totals.to_vec().unwrap()), [32.0, 64.0, 0.0]);
    assert_eq!(wide(&both.get().unwrap().0), [96.0, -64.0]);
    assert_eq!(wide(&seen.to_vec().unwrap()[37]), [0.0, 6.0, 48.0]);
}

#[test]
fn they_go_through_atomics_shuffles_and_shared_memory() {
    check_exchanges::<f16>();
    check_exchanges::<bf16>();
}

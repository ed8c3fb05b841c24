//! Copies, overlapping moves and fills of a size known at compile time are exact, whether they are
//! unrolled or become calls.
use std::hint::black_box;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Wide(u64, u64);

#[inline(never)]
fn shuffle<T: Copy, const N: usize>(to: &mut [T; 80], from: &[T; 80], zero: T) {
    to[1..][..N].copy_from_slice(&from[2..][..N]);
    to.copy_within(3..3 + N, 4);
    to.copy_within(22..22 + N, 21);
    to[50..][..N].fill(zero);
}

fn digest<T: Copy, const N: usize>(make: fn(u64) -> T, read: fn(T) -> u64) -> u64 {
    let mut to = std::array::from_fn(|n| make(n as u64 + 1));
    let from = std::array::from_fn(|n| make(n as u64 + 101));
    shuffle::<T, N>(black_box(&mut to), black_box(&from), make(0));
    to.into_iter()
        .fold(0, |sum, item| sum.rotate_left(7) ^ read(item))
}

fn show<const N: usize>() {
    println!(
        "{N} {:x} {:x} {:x} {:x}",
        digest::<u8, N>(|n| n as u8, u64::from),
        digest::<u32, N>(|n| n as u32 * 0x10001, u64::from),
        digest::<u64, N>(|n| n * 0x1_0000_0001, |n| n),
        digest::<Wide, N>(|n| Wide(n, n << 40), |Wide(low, high)| low + high),
    );
}

fn main() {
    show::<4>();
    show::<7>();
    show::<9>();
    show::<15>();
    show::<16>();
    show::<17>();
}

//! Structs of any size pass by value through `extern "C"` functions, directly, by address and recursively.
use std::hint::black_box;

#[derive(Clone, Copy)]
#[repr(C)]
struct Words<const N: usize>([u64; N]);

#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct Mixed(u8, f64, [u16; 3], Option<&'static u8>);

#[inline(never)]
extern "C" fn stir<const N: usize>(mut words: Words<N>, depth: u32) -> Words<N> {
    words.0[black_box(depth as usize * 7 % N)] += u64::from(depth);
    if depth == 0 {
        words
    } else {
        black_box(stir(words, depth - 1))
    }
}

extern "C" fn swap(a: Mixed, flag: bool, b: Mixed, wide: i128) -> Mixed {
    if flag {
        Mixed(b.0, a.1 + wide as f64, b.2, a.3)
    } else {
        a
    }
}

fn show<const N: usize>() {
    let by_address = black_box(stir::<N> as extern "C" fn(Words<N>, u32) -> Words<N>);
    let words = by_address(
        Words(std::array::from_fn(|index| index as u64)),
        black_box(40),
    );
    println!(
        "{N} {}",
        words
            .0
            .iter()
            .fold(0, |sum: u64, word| sum.rotate_left(3) ^ word)
    );
}

fn main() {
    show::<3>();
    show::<65>();
    show::<400>();
    let swap = black_box(swap as extern "C" fn(Mixed, bool, Mixed, i128) -> Mixed);
    println!(
        "{:?}",
        swap(
            Mixed(1, 0.5, [2; 3], Some(&9)),
            true,
            Mixed(3, 8.0, [4, 5, 6], None),
            -7
        )
    );
}

//! Large statics that point to strings, functions, vtables, other statics and themselves.
use std::fmt::Debug;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const COUNT: usize = 10_000;

/// A table that takes its entries from a few, in turn.
const fn cycle<T: Copy, const N: usize>(entries: [T; N]) -> [T; COUNT] {
    let mut table = [entries[0]; COUNT];
    let mut index = 0;
    while index < COUNT {
        table[index] = entries[index % N];
        index += 1;
    }
    table
}

static HITS: AtomicU32 = AtomicU32::new(40);
static ONLY_IN_THE_TABLE: AtomicU32 = AtomicU32::new(7);

#[repr(align(1024))]
#[derive(Debug)]
struct Aligned(#[expect(dead_code)] u8);

static NAMES: [&str; COUNT] = cycle(["even", "odd", ""]);
static STEPS: [fn(u32) -> u32; COUNT] = cycle([|x| x + 1, |x| x * 3, u32::reverse_bits]);
static COUNTERS: [&AtomicU32; COUNT] = cycle([&HITS, &ONLY_IN_THE_TABLE]);
static SHOWN: [&(dyn Debug + Sync); COUNT] = cycle([&1.5, &["a", "b"], &Aligned(4), &NAMES[4]]);

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed(u8, &'static u16);

static PACKED: [Packed; COUNT] = cycle([Packed(1, &10), Packed(2, &20), Packed(3, &30)]);

struct Ring([u8; 100_000], &'static Ring);

static RING: Ring = Ring([6; 100_000], &RING);

fn main() {
    let lengths = black_box(&NAMES).iter().map(|name| name.len());
    println!("{} {}", lengths.sum::<usize>(), black_box(&NAMES)[9_997]);
    println!(
        "{}",
        black_box(&STEPS)[9_980..]
            .iter()
            .fold(1, |x, step| step(x % 1000))
    );

    for counter in &black_box(&COUNTERS)[9_990..] {
        counter.fetch_add(1, Relaxed);
    }
    println!("{HITS:?} {:?}", black_box(&COUNTERS)[1]);

    println!("{:?}", &black_box(&SHOWN)[9_996..]);
    println!("{}", std::ptr::from_ref(black_box(&SHOWN)[2]).addr() % 1024);

    let packed = black_box(&PACKED)
        .iter()
        .map(|&Packed(a, b)| u32::from(a) * u32::from(*b));
    println!("{}", packed.sum::<u32>());

    let ring = black_box(&RING);
    println!("{} {}", std::ptr::eq(ring, ring.1), ring.1.1.0[99_999]);
}

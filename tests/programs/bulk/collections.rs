//! Filling, sorting, cloning and dropping large vectors gives the usual results, and loses no memory.
//@ run-flags: --heap-size 128M
use std::fmt::Debug;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn fill<T: Copy + PartialEq + Debug>(old: T, new: T) {
    for count in [4095, 4096, 5001, 150_000] {
        let mut items = vec![black_box(old); count + 2];
        items[1..=count].fill(black_box(new));
        assert_eq!((items[0], items[count + 1]), (old, old));
        assert!(items[1..=count].iter().all(|&item| item == new));
        items.resize(2 * count + 2, old);
        assert!(items[count + 1..].iter().all(|&item| item == old));
    }
}

fn sort<T: Ord + Clone>(make: impl Fn(u64) -> T) {
    for count in [4096, 9001] {
        let mix = |n: u64| (n + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
        let mut expected: Vec<T> = (0..count).map(|n| make(mix(n % 5000))).collect();
        let (mut stable, mut unstable) = (expected.clone(), expected.clone());
        expected.sort_by(|a, b| b.cmp(a));
        expected.reverse();
        stable.sort();
        unstable.sort_unstable();
        assert!(stable == expected && unstable == expected);
    }
}

fn sorts() {
    sort(|n| n as u8);
    sort(|n| n as i16);
    sort(|n| n as u32);
    sort(|n| n as isize);
    sort(|n| i128::from(n as i64) << (n % 60));
    sort(|n| n % 3 == 0);
    sort(|n| (n >> (n % 64)).to_string());
    let text = "b a ab  aa a ".repeat(1000);
    let mut words: Vec<&str> = text.split(' ').collect();
    words.sort();
    assert!(words.is_sorted_by_key(|word| (*word, word.as_ptr())));
}

/// Together, the rounds take several times the heap.
fn owners() {
    let length = |n: usize| if n % 999 == 5 { 200_000 } else { n % 300 };
    let mut rows: Vec<Vec<u64>> = (0..4000).map(|n| vec![n as u64; length(n)]).collect();
    rows[3].reserve(1000);
    let words: Vec<String> = (0..3000).map(|n| "é".repeat(n % 40)).collect();
    let boxes: Vec<Box<str>> = words.iter().map(|word| word[..].into()).collect();
    for round in 0..24 {
        let mut copy = rows.clone();
        assert!(round % 8 != 0 || copy == rows && words.clone() == words && boxes.clone() == boxes);
        copy[0].push(1);
        copy.truncate(2000);
        copy.clear();
        let mut table = vec![vec![round as u16; 3000]; 1000];
        table[1][0] = 99;
        assert_eq!((table[0][0], table[999][2999]), (round, round));
    }
}

static EVENTS: AtomicUsize = AtomicUsize::new(0);

struct Counted(u8);

impl Clone for Counted {
    fn clone(&self) -> Self {
        EVENTS.fetch_add(1, Relaxed);
        Self(self.0)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        EVENTS.fetch_add(1_000_000, Relaxed);
    }
}

fn main() {
    fill(1_u16, 0x1234);
    fill(1.5_f32, -0.25);
    fill([1_u8, 2, 3], [4, 5, 6]);
    fill((1_u64, 2_u8), (3, 4));
    sorts();
    owners();
    let rows = vec![vec![Counted(1); 2]; 5000];
    drop((rows.clone(), rows.concat(), rows));
    println!("{}", EVENTS.load(Relaxed));
}

//! Parallel iterators give what sequential ones give.
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::mix;

const LENGTHS: [usize; 9] = [0, 1, 2, 31, 133, 1000, 4225, 70_001, 600_000];

pub fn collects() {
    for len in LENGTHS {
        let numbers: Vec<u64> = (0..len).into_par_iter().map(mix).collect();
        assert!(numbers.iter().copied().eq((0..len).map(mix)), "{len}");
        for modulus in [1, 3, 5000] {
            let is_kept = |n: &&u64| n.is_multiple_of(modulus);
            let mut kept: Vec<&u64> = vec![&7];
            kept.par_extend(numbers.par_iter().filter(is_kept));
            assert!(
                kept.into_iter()
                    .eq([&7].into_iter().chain(numbers.iter().filter(is_kept)))
            );
        }
        let units: Vec<()> = numbers
            .par_iter()
            .filter(|&n| n % 2 == 0)
            .map(drop)
            .collect();
        assert_eq!(units.len(), numbers.iter().filter(|&n| n % 2 == 0).count());
        assert_eq!(numbers.par_iter().sum::<u64>(), numbers.iter().sum());
    }
    // One leaf has nearly all of the items.
    let repeats = |n: usize| std::iter::repeat_n(n, if n == 777 { 100_000 } else { n % 3 });
    let skewed: Vec<usize> = (0..20_000_usize)
        .into_par_iter()
        .flat_map_iter(repeats)
        .collect();
    assert!(skewed.into_iter().eq((0..20_000).flat_map(repeats)));
    let boxes: VecDeque<Box<usize>> = (0..9000_usize)
        .into_par_iter()
        .filter(|n| n % 2 == 1)
        .map(Box::new)
        .collect();
    assert!(boxes.into_iter().map(|n| *n).eq((1..9000).step_by(2)));
    let (even, odd): (Vec<u32>, Vec<u32>) = (0..50_000).into_par_iter().partition(|n| n % 2 == 0);
    assert!(
        even.into_iter().eq((0..50_000).step_by(2)) && odd.into_iter().eq((1..50_000).step_by(2))
    );
    let last: HashMap<u32, u32> = (0..5000)
        .into_par_iter()
        .filter(|_| true)
        .map(|n| (n % 10, n))
        .collect();
    assert_eq!(last[&3], 4993);
}

pub fn texts() {
    for len in [0, 1, 50, 700, 30_000] {
        let line = |n: usize| format!("{} é{}\n", mix(n), "x".repeat(n % 9));
        let text: String = (0..len).into_par_iter().map(line).collect();
        assert!(text == (0..len).map(line).collect::<String>());
        assert!(
            text.par_lines()
                .collect::<Vec<_>>()
                .into_iter()
                .eq(text.lines())
        );
        let letters: String = text.par_chars().filter(|c| c.is_alphabetic()).collect();
        assert!(
            letters
                .chars()
                .eq(text.chars().filter(|c| c.is_alphabetic()))
        );
    }
}

pub fn lengths() {
    let extremes = |len: usize, least: usize, most: usize| {
        let items = (0..len)
            .into_par_iter()
            .with_min_len(least)
            .with_max_len(most);
        let counts = items
            .fold(|| 0, |count, _| count + 1)
            .map(|count| (count, count));
        counts.reduce(|| (usize::MAX, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)))
    };
    assert!(extremes(1_000_000, 700, usize::MAX).0 >= 700);
    assert_eq!(extremes(1_000_000, 1, 1), (1, 1));
    let (least, most) = extremes(3_000_000, 2, 5);
    assert!(least >= 2 && most <= 5);
}

pub fn early_exit() {
    let endless = || (0..u64::MAX).into_par_iter();
    assert_eq!(endless().find_first(|&n| n > 100), Some(101));
    assert!(endless().any(|n| n % 1000 == 999));
    assert_eq!(
        endless().try_for_each(|n| if n == 5 { Err(n) } else { Ok(()) }),
        Err(5)
    );
    let items = || (0..300_000).into_par_iter();
    assert_eq!(items().position_last(|n| n % 1000 == 3), Some(299_003));
    assert_eq!(
        items()
            .map(|n| (n != 123_456).then_some(n))
            .collect::<Option<Vec<_>>>(),
        None
    );
}

fn fibonacci(n: usize) -> usize {
    if n < 2 {
        return n;
    }
    let (a, b) = rayon::join(|| fibonacci(n - 1), || fibonacci(n - 2));
    a + b
}

pub fn nested() {
    for (outer, inner) in [(2, 100_000), (40, 5000), (3000, 50)] {
        let sum = |row: u64| {
            (0..inner)
                .into_par_iter()
                .map(|n: u64| n * row)
                .sum::<u64>()
        };
        let total: u64 = (0..outer).into_par_iter().map(sum).sum();
        assert_eq!(total, (0..inner).sum::<u64>() * (0..outer).sum::<u64>());
    }
    let pairs: Vec<(u32, u32)> = (0..400)
        .into_par_iter()
        .flat_map(|a| (0..a).into_par_iter().map(move |b| (a, b)))
        .collect();
    assert!(
        pairs
            .into_iter()
            .eq((0..400).flat_map(|a| (0..a).map(move |b| (a, b))))
    );
    assert_eq!(
        (0..5000)
            .into_par_iter()
            .map(|_| fibonacci(8))
            .sum::<usize>(),
        5000 * 21
    );
    let count = AtomicUsize::new(0);
    (0..500)
        .into_par_iter()
        .for_each(|_| rayon::scope(|scope| scope.spawn(|_| _ = count.fetch_add(1, Relaxed))));
    assert_eq!(count.into_inner(), 500);
    assert_eq!((0..2000_u32).par_bridge().sum::<u32>(), 1999 * 1000);
}

/// Few enough items that each has a warp, which helps it to copy.
pub fn few_copies() {
    for count in [20, 1000] {
        let source: Vec<u8> = (0..count * 10_001)
            .into_par_iter()
            .map(|n| mix(n) as u8)
            .collect();
        let mut copy = vec![0; source.len()];
        let pairs = copy.par_chunks_mut(10_001).zip(source.par_chunks(10_001));
        pairs.for_each(|(to, from)| to.copy_from_slice(from));
        assert!(copy.par_iter().eq(&source));
    }
}

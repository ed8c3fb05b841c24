//! `par`'s sorts, scan, filter, histogram, group-by and lines agree with plain loops, at awkward sizes.
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use gpustd::device::Word;
use gpustd::par;

const SIZES: [usize; 7] = [0, 1, 16, 17, 257, 8192, 70_001];

fn mix(seed: usize) -> u64 {
    let bits = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// Composing these maps is associative and not commutative.
fn compose(first: &(u32, u32), then: &(u32, u32)) -> (u32, u32) {
    let scaled = first.1.wrapping_mul(then.0);
    (first.0.wrapping_mul(then.0), scaled.wrapping_add(then.1))
}

fn agree(count: usize) {
    let pairs = par::map(0..count, |n| ((mix(n) >> 54) as u32 | 1, n as u32));

    let mut sorted = pairs.clone();
    par::sort_by_key(&mut sorted, |pair| pair.0);
    let is_own = |pair: &(u32, u32)| pairs[pair.1 as usize] == *pair;
    assert!(sorted.is_sorted_by(|a, b| a < b) && sorted.iter().all(is_own));

    let (mut totals, mut total) = (pairs.clone(), (1, 0));
    par::scan(&mut totals, compose);
    for (pair, found) in pairs.iter().zip(&totals) {
        total = compose(&total, pair);
        assert_eq!(*found, total);
    }

    for limit in [0, 300, 2000] {
        let kept = par::filter(&pairs, |pair| pair.0 < limit);
        assert!(kept.iter().eq(pairs.iter().filter(|pair| pair.0 < limit)));
    }

    // One key has half of the items, and the others few each.
    let key = |pair: &(u32, u32)| if pair.1 % 2 == 0 { 500 } else { pair.0 };
    let mut expected: BTreeMap<u32, (u32, u32)> = BTreeMap::new();
    let mut counts = vec![0; 1024];
    for pair in &pairs {
        let total = expected.entry(key(pair)).or_insert((1, 0));
        *total = compose(total, pair);
        counts[key(pair) as usize] += 1;
    }
    let groups = par::group_by(&pairs, |pair| (key(pair), *pair), |a, b| compose(&a, &b));
    assert!(groups.into_iter().eq(expected));
    assert!(par::histogram(&pairs, 1024, |pair| key(pair) as usize) == counts);
}

fn radix<T: Word + Send + Sync, K: Ord>(make: fn(u64) -> T, key: fn(&T) -> K) {
    for (count, mask) in [(5, !0), (8192, !0), (20_011, !0), (9000, 0xff00), (9000, 0)] {
        let mut numbers: Vec<T> = (0..count).map(|n| make(mix(n) & mask)).collect();
        let mut expected: Vec<K> = numbers.iter().map(key).collect();
        expected.sort();
        par::radix_sort(&mut numbers);
        assert!(numbers.iter().map(key).eq(expected), "{count} {mask}");
    }
}

fn panics() {
    let owner = Arc::new(());
    let mut items = par::map(0..3000, |n| (mix(n), owner.clone()));
    let sort = AssertUnwindSafe(|| {
        par::sort_by(&mut items, |a, b| {
            assert!(a.0.abs_diff(b.0) > 1 << 44, "too close");
            a.0.cmp(&b.0)
        })
    });
    assert!(catch_unwind(sort).is_err());
    items.sort_by_key(|item| item.0);
    assert!(items.is_sorted_by(|a, b| a.0 < b.0));
    let groups = par::group_by(
        &items,
        |item| ((item.0 % 3, item.1.clone()), 1),
        |a, b| a + b,
    );
    let count: usize = groups.into_iter().map(|group| group.1).sum();
    drop(items);
    println!("{count} {}", Arc::strong_count(&owner));
    assert!(catch_unwind(|| par::histogram(0..9_usize, 8, |n| n)).is_err());
}

fn main() {
    SIZES.into_iter().for_each(agree);
    radix(|bits| bits as u32, |&n| n);
    radix(|bits| bits as i16, |&n| n);
    radix(f64::from_bits, |n| {
        let bits = n.to_bits() as i64;
        bits ^ ((bits >> 63) as u64 >> 1) as i64
    });
    panics();
    let text = "one\r\ntwo words\n\n".repeat(3000) + "last";
    let pair = |line: &str| (line.to_owned(), 1);
    println!("{:?}", par::group_by(par::lines(&text), pair, |a, b| a + b));
}

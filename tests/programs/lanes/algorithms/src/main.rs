//! `par`'s sorts, scan, filter, histogram, group-by and lines agree with plain loops, at awkward sizes.
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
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

    // Blocks take plain items, and lanes the others.
    let mut plain = par::map(&pairs, |&pair| <[u32; 2]>::from(pair));
    par::scan(&mut plain, |&a, &b| compose(&a.into(), &b.into()).into());
    assert!(plain.into_iter().map(<(u32, u32)>::from).eq(totals));

    for limit in [0, 300, 2000] {
        let kept = par::filter(&pairs, |pair| pair.0 < limit);
        assert!(kept.iter().eq(pairs.iter().filter(|pair| pair.0 < limit)));
        let wide = par::filter(&par::map(&pairs, |&pair| [pair; 2]), |two| two[0].0 < limit);
        assert!(wide.iter().map(|two| &two[1]).eq(&kept));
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

/// Both ways to scan round alike, and as a native build does.
fn rounding() {
    let mut floats = par::map(0..1_100_003, |n| mix(n) as i32 as f32 / 7.0);
    let mut wrapped = par::map(&floats, |&float| (float,));
    par::scan(&mut floats, |a, b| a + b);
    par::scan(&mut wrapped, |a, b| (a.0 + b.0,));
    par::for_each(0..floats.len(), |n| assert!(floats[n] == wrapped[n].0));
    println!("{:?}", [floats[4096], floats[70_000], floats[1_100_002]]);
}

/// Every other key has the same hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Colliding(u32);

impl Hash for Colliding {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0 % 2).hash(state);
    }
}

fn collisions() {
    let pair = |n: u32| (n | 1, n);
    let keyed = |n: u32| (Colliding(n / 3 % 5), pair(n));
    let groups = par::group_by(0..20_000, keyed, |a, b| compose(&a, &b));
    assert_eq!(groups.len(), 5);
    for (key, total) in groups {
        let own = (0..20_000).filter(|&n| keyed(n).0 == key).map(pair);
        assert_eq!(own.reduce(|a, b| compose(&a, &b)), Some(total));
    }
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

/// Later blocks wait for the one that panics.
fn panics_in_blocks() {
    let mut ones = vec![1_u32; 100_000];
    let add = |a: &u32, b: &u32| match a + b {
        8192 => panic!("two tiles"),
        sum => sum,
    };
    let payload = catch_unwind(AssertUnwindSafe(|| par::scan(&mut ones, add))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"two tiles"));
    let boxes = par::map(0..100_000, Box::new);
    let keep = |number: &Box<i32>| match **number {
        ..5000 => true,
        _ => resume_unwind(Box::new(())),
    };
    assert!(catch_unwind(|| par::filter(&boxes, keep)).is_err());
    assert!(par::filter(&boxes, |number| **number < 50_000) == boxes[..50_000]);
}

fn main() {
    SIZES.into_iter().for_each(agree);
    radix(|bits| bits as u32, |&n| n);
    radix(|bits| bits as i16, |&n| n);
    radix(f64::from_bits, |n| {
        let bits = n.to_bits() as i64;
        bits ^ ((bits >> 63) as u64 >> 1) as i64
    });
    rounding();
    collisions();
    panics();
    panics_in_blocks();
    let text = "one\r\ntwo words\n\n".repeat(3000) + "last";
    let pair = |line: &str| (line.to_owned(), 1);
    println!("{:?}", par::group_by(par::lines(&text), pair, |a, b| a + b));
}

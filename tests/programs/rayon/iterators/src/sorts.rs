//! Sorts are stable, and lose nothing whatever the comparison does.
use std::cell::Cell;
use std::cmp::Ordering;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::mix;

pub fn sorts() {
    for len in [0, 1, 255, 256, 257, 1000, 4096, 33_333, 300_001] {
        for keys in [1, 10, u64::MAX] {
            let item = |place: usize| (mix(place) % keys, place);
            let mut items: Vec<_> = (0..len).into_par_iter().map(item).collect();
            items.par_sort_by_key(|item| item.0);
            assert!(items.len() == len && items.par_windows(2).all(|pair| pair[0] < pair[1]));
            assert!(items.par_iter().all(|&found| found == item(found.1)));
        }
    }
    let mut words: Vec<String> = (0..5000)
        .into_par_iter()
        .map(|n| mix(n).to_string())
        .collect();
    let mut expected = words.clone();
    words.par_sort_unstable();
    expected.sort();
    assert!(words == expected);
    // These are not `Sync`.
    let mut cells: Vec<Cell<u64>> = (0..3000).map(|n| Cell::new(mix(n))).collect();
    cells.par_sort();
    assert!(cells.is_sorted());
}

pub fn bad_orders() {
    let calls = AtomicUsize::new(0);
    let mut items: Vec<(Box<usize>, AtomicUsize)> = (0..6000)
        .map(|n| (Box::new(n), AtomicUsize::new(0)))
        .collect();
    for is_random in [false, true] {
        items.par_sort_by(|a, b| {
            a.1.fetch_add(1, Relaxed);
            match (calls.fetch_add(1, Relaxed), is_random) {
                (call, true) => [Ordering::Less, Ordering::Greater][mix(call) as usize % 2],
                (_, false) => mix(*a.0).cmp(&mix(*b.0)),
            }
        });
        // What a comparison changed in an item stays changed.
        assert_eq!(
            items.iter().map(|item| item.1.load(Relaxed)).sum::<usize>(),
            calls.load(Relaxed)
        );
    }
    items.par_sort_by_key(|item| *item.0);
    assert!(items.iter().map(|item| *item.0).eq(0..6000));
}

//! Combining the values that share a key.

use super::each::{collect, map};
use super::engine;
use super::items::{Items, Places};
use super::scan::scan;
use super::sort::sort_by;

/// The most pairs that one lane combines in a round, as a power of two.
const FAN_BITS: u32 = 8;

/// Makes a key and a value of each item, and combines the values of each key. The result is sorted by key.
///
/// `combine` must be associative, but need not be commutative: its left argument always comes from
/// earlier items. The grouping is the same on every device. It needs memory for two copies of all pairs.
///
/// ```
/// let sales = [("tea", 2), ("jam", 1), ("tea", 3)];
/// let totals = gpustd::par::group_by(&sales, |&sale| sale, |a, b| a + b);
/// assert_eq!(totals, [("jam", 1), ("tea", 5)]);
/// ```
#[track_caller]
pub fn group_by<I: Items, K: Ord + Send + Sync, V: Send + Sync>(
    items: I,
    pair: impl Fn(I::Item) -> (K, V) + Sync,
    combine: impl Fn(V, V) -> V + Sync,
) -> Vec<(K, V)> {
    let _span = engine::Span::of_caller("par::group_by");
    let mut pairs: Vec<(K, V)> = map(items, pair);
    sort_by(&mut pairs, |left, right| left.0.cmp(&right.0));
    let (starts, len): (&[usize], usize) = (&group_starts(&pairs), pairs.len());
    let places: &Places<(K, V)> = &Places::new(pairs.as_mut_ptr());
    // SAFETY: from here on, each pair is moved out of its place once.
    unsafe { pairs.set_len(0) };
    // Before each round, pairs are left only at the groups' starts and at the multiples of `step`.
    for bits in (0..usize::BITS).step_by(FAN_BITS as usize) {
        let step: usize = 1 << bits;
        if step >= len {
            break;
        }
        let (wide, combine) = (step.saturating_mul(1 << FAN_BITS), &combine);
        engine::run(starts.len() + (len - 1) / wide, &move |index| {
            let (head, next_group): (usize, usize) = match starts.get(index) {
                Some(&start) => (start, index + 1),
                None => {
                    let head: usize = (index - starts.len() + 1) * wide;
                    let Err(next_group) = starts.binary_search(&head) else {
                        return;
                    };
                    (head, next_group)
                }
            };
            let group_end: usize = starts.get(next_group).copied().unwrap_or(len);
            let end: usize = group_end.min((head | (wide - 1)).saturating_add(1));
            // SAFETY: these pairs are left, and no other head's range reaches them.
            unsafe {
                let (key, mut value) = places.at(head).read();
                for place in ((head | (step - 1)) + 1..end).step_by(step) {
                    value = combine(value, places.at(place).read().1);
                }
                places.at(head).write((key, value));
            }
        });
    }
    // SAFETY: each start is read once, and holds its group's pair.
    collect(starts.len(), move |group| unsafe {
        places.at(starts[group]).read()
    })
}

/// The places at which the key differs from the one before, in rising order.
fn group_starts<K: Ord + Sync, V: Sync>(pairs: &[(K, V)]) -> Vec<usize> {
    const TILE: usize = u32::BITS as usize;

    let marks: &[u32] = &collect(pairs.len().div_ceil(TILE), move |tile| {
        let is_start = |place: usize| place == 0 || pairs[place - 1].0 != pairs[place].0;
        let places = tile * TILE..pairs.len().min((tile + 1) * TILE);
        places.fold(0, |marks, place| {
            marks | u32::from(is_start(place)) << (place % TILE)
        })
    });
    let mut ends: Vec<usize> = map(marks, |marks| marks.count_ones() as usize);
    scan(&mut ends, |sum, count| sum + count);
    let ends: &[usize] = &ends;
    collect(ends.last().copied().unwrap_or(0), move |group| {
        let tile: usize = ends.partition_point(|&end| end <= group);
        let later =
            (group + 1..ends[tile]).fold(marks[tile], |marks, _| marks ^ 1 << marks.ilog2());
        tile * TILE + later.ilog2() as usize
    })
}

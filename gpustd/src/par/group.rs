//! Combining the values that share a key.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::each::{collect, map};
use super::engine;
use super::items::{Items, Places};
use super::radix::sort_from;
use super::scan::scan;
use super::sort::sort_by;

/// The most pairs that one lane combines in a round, as a power of two.
const FAN_BITS: u32 = 8;

/// Fewer pairs are sorted by their keys at once.
const FEWEST_HASHED: usize = 1 << 14;

/// Makes a key and a value of each item, and combines the values of each key. The result is sorted by key.
///
/// `combine` must be associative, but need not be commutative: its left argument always comes from
/// earlier items. The grouping is the same on every device. It needs memory for all pairs, 12 more
/// bytes for each, and up to a second copy if most keys differ.
///
/// ```
/// let sales = [("tea", 2), ("jam", 1), ("tea", 3)];
/// let totals = gpustd::par::group_by(&sales, |&sale| sale, |a, b| a + b);
/// assert_eq!(totals, [("jam", 1), ("tea", 5)]);
/// ```
#[track_caller]
pub fn group_by<I: Items, K: Hash + Ord + Send + Sync, V: Send + Sync>(
    items: I,
    pair: impl Fn(I::Item) -> (K, V) + Sync,
    combine: impl Fn(V, V) -> V + Sync,
) -> Vec<(K, V)> {
    let _span = engine::Span::of_caller("par::group_by");
    let mut pairs: Vec<(K, V)> = map(items, pair);
    if pairs.len() >= FEWEST_HASHED {
        // This leaves about one pair of each key for each half. Keys whose hashes collide only leave more.
        let place_bits: u32 = (pairs.len().ilog2() + 1).max(32).next_multiple_of(8);
        let tags: &[u64] = &sort_by_hash(&pairs, place_bits);
        let place = move |rank: usize| (tags[rank] & !(u64::MAX << place_bits)) as usize;
        pairs = combine_neighbours(pairs, place, &combine);
    }
    sort_by(&mut pairs, |left, right| left.0.cmp(&right.0));
    combine_neighbours(pairs, |rank| rank, &combine)
}

/// For each pair, its key's hash with its place in the low bits. Each half is in rising order.
fn sort_by_hash<K: Hash + Sync, V: Sync>(pairs: &[(K, V)], place_bits: u32) -> Vec<u64> {
    let mut tags: Vec<u64> = collect(pairs.len(), move |place| {
        let hash: u64 = BuildHasherDefault::<DefaultHasher>::new().hash_one(&pairs[place].0);
        hash << place_bits | place as u64
    });
    // A sort takes a second copy, and this is when memory is fullest.
    for half in tags.chunks_mut(pairs.len().div_ceil(2)) {
        sort_from(half, place_bits);
    }
    tags
}

/// Combines the pairs that have one key and follow each other. `place` gives the pair of each rank, and
/// names each once.
fn combine_neighbours<K: Eq + Send + Sync, V: Send + Sync>(
    mut pairs: Vec<(K, V)>,
    place: impl Fn(usize) -> usize + Copy + Sync,
    combine: &(impl Fn(V, V) -> V + Sync),
) -> Vec<(K, V)> {
    let (len, all): (usize, &[(K, V)]) = (pairs.len(), &pairs);
    let starts: &[usize] = &group_starts(len, move |rank| &all[place(rank)].0);
    let places: &Places<(K, V)> = &Places::new(pairs.as_mut_ptr());
    // SAFETY: from here on, each pair is moved out of its place once.
    unsafe { pairs.set_len(0) };
    // Before each round, pairs are left only at the groups' starts and at the multiples of `step`.
    for bits in (0..usize::BITS).step_by(FAN_BITS as usize) {
        let step: usize = 1 << bits;
        if step >= len {
            break;
        }
        let wide: usize = step.saturating_mul(1 << FAN_BITS);
        engine::run(starts.len() + (len - 1) / wide, move |index| {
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
                let (key, mut value) = places.at(place(head)).read();
                for rank in ((head | (step - 1)) + 1..end).step_by(step) {
                    value = combine(value, places.at(place(rank)).read().1);
                }
                places.at(place(head)).write((key, value));
            }
        });
    }
    // SAFETY: each start is read once, and holds its group's pair.
    collect(starts.len(), move |group| unsafe {
        places.at(place(starts[group])).read()
    })
}

/// The ranks below `len` at which the key differs from the one before, in rising order.
fn group_starts<'a, K: Eq + 'a>(len: usize, key: impl Fn(usize) -> &'a K + Sync) -> Vec<usize> {
    const TILE: usize = u32::BITS as usize;

    let marks: &[u32] = &collect(len.div_ceil(TILE), move |tile| {
        let is_start = |rank: usize| rank == 0 || key(rank - 1) != key(rank);
        let ranks = tile * TILE..len.min((tile + 1) * TILE);
        ranks.fold(0, |marks, rank| {
            marks | u32::from(is_start(rank)) << (rank % TILE)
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

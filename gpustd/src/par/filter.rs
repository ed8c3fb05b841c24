//! Keeping some of a slice's items.

use super::each::{collect, map};
use super::engine;
use super::items::Places;
use super::scan::scan;

/// The items that one lane tests: a byte's worth.
const TILE: usize = 8;

/// The tiles that are counted together: a word's worth.
const GROUP: usize = 8;

/// Clones of the items for which `keep` is true, in their order. Each item is tested once.
///
/// ```
/// assert_eq!(gpustd::par::filter(&[3, 1, 4, 1, 5], |&n| n > 2), [3, 4, 5]);
/// ```
#[track_caller]
pub fn filter<T: Clone + Send + Sync>(items: &[T], keep: impl Fn(&T) -> bool + Sync) -> Vec<T> {
    let _span = engine::Span::of_caller("par::filter");
    #[cfg(target_os = "cuda")]
    if let Some(kept) = super::tiles::filter(items, &keep) {
        return kept;
    }
    let tiles: usize = items.len().div_ceil(TILE);
    // A bit for each item that is kept.
    let marks: Vec<u8> = collect(tiles.next_multiple_of(GROUP), move |tile| {
        let rest: &[T] = items.get(tile * TILE..).unwrap_or_default();
        let mark = |items: &[T]| {
            let bits = items.iter().enumerate().map(|(bit, item)| {
                engine::begin_item(tile * TILE + bit);
                u8::from(keep(item)) << bit
            });
            bits.fold(0, |marks, bit| marks | bit)
        };
        rest.first_chunk::<TILE>()
            .map_or_else(|| mark(rest), |whole| mark(whole))
    });
    let groups: &[[u8; GROUP]] = marks.as_chunks().0;
    let mut ends: Vec<usize> = map(groups, |&group| {
        u64::from_le_bytes(group).count_ones() as usize
    });
    scan(&mut ends, |sum, count| sum + count);
    let total: usize = ends.last().copied().unwrap_or(0);
    let mut kept: Vec<T> = Vec::with_capacity(total);
    let (places, ends) = (Places::new(kept.as_mut_ptr()), &ends[..]);
    engine::run(tiles, move |tile| {
        let later: u64 = u64::from_le_bytes(groups[tile / GROUP]) >> (tile % GROUP * TILE);
        let place = |bit: usize| ends[tile / GROUP] - (later >> bit).count_ones() as usize;
        for bit in (0..TILE).filter(|bit| later >> bit & 1 != 0) {
            // SAFETY: a marked item exists, and its place is the number of marks before its own.
            unsafe {
                let item: &T = items.get_unchecked(tile * TILE + bit);
                places.at(place(bit)).write(item.clone());
            }
        }
    });
    // SAFETY: the engine returns only if every tile has been written.
    unsafe { kept.set_len(total) };
    kept
}

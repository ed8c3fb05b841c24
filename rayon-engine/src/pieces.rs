//! The result of a collect whose length is not known beforehand.
//!
//! Each leaf fills a `Vec` of its own. rayon would then append them one by one, which for a hundred
//! thousand is slow. Here each piece knows where it starts, so lanes can copy them all at once.

use std::ptr;

use crate::grid::{self, Shared};
use crate::pool;

/// The most pieces in a group. Joining moves the pieces of one group, or else only groups.
const GROUP: usize = 256;

/// A lone piece of at most this many bytes is added to the end of the one before it.
const SLIGHT_BYTES: usize = 256;

/// Up to this many pieces, the caller copies them faster than a launch would.
const FEW: usize = 32;

/// The least that one lane copies, in bytes.
const TILE_BYTES: usize = 1024;

/// Something that starts at `start` within what holds it.
struct Placed<T> {
    start: usize,
    content: T,
}

/// A sequence of items, in groups of pieces. No piece is empty.
pub struct Pieces<T> {
    groups: Vec<Placed<Vec<Placed<Vec<T>>>>>,
    len: usize,
}

impl<T> Default for Pieces<T> {
    fn default() -> Self {
        Self {
            groups: Vec::new(),
            len: 0,
        }
    }
}

impl<T> From<Vec<T>> for Pieces<T> {
    fn from(content: Vec<T>) -> Self {
        if content.is_empty() {
            return Self::default();
        }
        Self {
            len: content.len(),
            groups: vec![Placed {
                start: 0,
                content: vec![Placed { start: 0, content }],
            }],
        }
    }
}

/// Moves `more` to the end of `list`, which holds `len` items.
fn extend<T>(list: &mut Vec<Placed<T>>, len: usize, more: impl Iterator<Item = Placed<T>>) {
    list.extend(more.map(|Placed { start, content }| Placed {
        start: len + start,
        content,
    }));
}

/// The number of the entry that holds item `index`.
fn find<T>(list: &[Placed<T>], index: usize) -> usize {
    list.partition_point(|entry| entry.start <= index) - 1
}

struct Address<T>(*mut T);

// SAFETY: lanes use it to move items, which are `Send`, and no two touch the same one.
unsafe impl<T: Send> Sync for Address<T> {}

impl<T> Address<T> {
    fn get(&self) -> *mut T {
        self.0
    }
}

impl<T: Send> Pieces<T> {
    /// These items, and then those of `right`.
    #[inline(never)]
    pub fn join(mut self, right: Self) -> Self {
        let len: usize = self.len.checked_add(right.len).expect("capacity overflow");
        let mut groups = right.groups.into_iter().peekable();
        if let Some(last) = self.groups.last_mut()
            && let Some(mut first) =
                groups.next_if(|first| last.content.len() + first.content.len() <= GROUP)
        {
            match (last.content.last_mut(), &mut first.content[..]) {
                (Some(end), [lone]) if size_of_val(&lone.content[..]) <= SLIGHT_BYTES => {
                    end.content.append(&mut lone.content);
                }
                _ => extend(
                    &mut last.content,
                    self.len - last.start,
                    first.content.into_iter(),
                ),
            }
        }
        extend(&mut self.groups, self.len, groups);
        self.len = len;
        self
    }

    /// Moves all the items to the end of `target`.
    pub fn append_to(mut self, target: &mut Vec<T>) {
        target.reserve(self.len);
        let is_few: bool =
            self.groups.len() <= 1 && self.groups.iter().all(|group| group.content.len() <= FEW);
        if is_few || !pool::is_current() {
            for mut piece in self.groups.into_iter().flat_map(|group| group.content) {
                target.append(&mut piece.content);
            }
            return;
        }
        let tile: usize = (TILE_BYTES / size_of::<T>().max(1))
            .max(self.len / grid::lanes() / 8)
            .max(1);
        let (groups, this) = (Address(self.groups.as_mut_ptr()), Address(&raw mut self));
        // SAFETY: the target has room, and the tiles move each item there once. Then each piece is freed
        // without its items, by one lane. Neither step can panic.
        unsafe {
            let end = Address(target.as_mut_ptr().add(target.len()));
            let copy = |number: usize| (*this.get()).copy(number * tile, tile, end.get());
            grid::each(&Shared(&copy), self.len.div_ceil(tile));
            let free = |number: usize| {
                let group: &Vec<Placed<Vec<T>>> = &(*groups.get().add(number / GROUP)).content;
                if number % GROUP < group.len() {
                    group.as_ptr().add(number % GROUP).read().content.set_len(0);
                }
            };
            grid::each(&Shared(&free), self.groups.len() * GROUP);
            let free = |number: usize| groups.get().add(number).read().content.set_len(0);
            grid::each(&Shared(&free), self.groups.len());
            self.groups.set_len(0);
            target.set_len(target.len() + self.len);
        }
    }

    /// Copies up to `count` items, from `index` on, to the same places after `target`.
    unsafe fn copy(&self, mut index: usize, count: usize, target: *mut T) {
        let end: usize = self.len.min(index.saturating_add(count));
        while index < end {
            let group = &self.groups[find(&self.groups, index)];
            for piece in &group.content[find(&group.content, index - group.start)..] {
                let skipped: usize = index - group.start - piece.start;
                let count: usize = (piece.content.len() - skipped).min(end - index);
                // SAFETY: the items lie in the piece, and the caller's target has room for all.
                unsafe {
                    ptr::copy_nonoverlapping(
                        piece.content.as_ptr().add(skipped),
                        target.add(index),
                        count,
                    )
                };
                index += count;
                if index == end {
                    return;
                }
            }
        }
    }
}

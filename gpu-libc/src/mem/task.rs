//! A copy or a fill of any length, shared between the members of a team.

use super::word::{load, read, store, write};
use crate::primitive;

/// Loads that each lane has in flight.
const BATCH: usize = 4;

/// The lanes that share a task.
#[derive(Clone, Copy)]
pub struct Team {
    pub rank: usize,
    pub size: usize,
    /// Whether the members are one warp, which can wait for each other and so move overlapping ranges.
    pub is_warp: bool,
}

impl Team {
    pub const ALONE: Self = Self {
        rank: 0,
        size: 1,
        is_warp: false,
    };

    /// Orders each member's earlier accesses before the others' later ones.
    #[inline(always)]
    pub fn sync(self) {
        if self.is_warp {
            // SAFETY: all lanes of the warp run the same task.
            unsafe { primitive::warp_barrier() };
        }
    }
}

/// A copy, whose ends may overlap, or a fill.
#[derive(Clone, Copy)]
pub struct Task {
    pub destination: usize,
    /// An address, or the byte to fill with: no buffer lies that low.
    pub source: usize,
    pub length: usize,
}

impl Task {
    #[inline(always)]
    pub fn copy(destination: *mut u8, source: *const u8, length: usize) -> Self {
        Self {
            destination: destination.expose_provenance(),
            source: source.expose_provenance(),
            length,
        }
    }

    #[inline(always)]
    pub fn fill(destination: *mut u8, byte: u8, length: usize) -> Self {
        Self {
            destination: destination.expose_provenance(),
            source: usize::from(byte),
            length,
        }
    }

    #[inline(always)]
    pub fn is_fill(self) -> bool {
        self.source <= usize::from(u8::MAX)
    }

    #[inline(always)]
    pub fn part(self, start: usize, length: usize) -> Self {
        Self {
            destination: self.destination + start,
            source: self.source + if self.is_fill() { 0 } else { start },
            length,
        }
    }

    /// # Safety
    ///
    /// As [`Self::run`].
    #[inline(always)]
    pub unsafe fn run_alone(self) {
        // The fields are passed singly, because a struct would travel through the data stack.
        #[inline(never)]
        unsafe fn run(destination: usize, source: usize, length: usize) {
            // SAFETY: the caller's promise.
            unsafe {
                Task {
                    destination,
                    source,
                    length,
                }
                .run(Team::ALONE)
            }
        }
        // SAFETY: the caller's promise.
        unsafe { run(self.destination, self.source, self.length) }
    }

    /// [`Self::run`] by a team of 32. The usual copy, aligned and without overlap, has a short way.
    ///
    /// # Safety
    ///
    /// As [`Self::run`].
    #[inline(always)]
    pub unsafe fn run_by_warp(self, rank: usize, is_warp: bool) {
        #[inline(never)]
        unsafe fn run(
            destination: usize,
            source: usize,
            length: usize,
            rank: usize,
            is_warp: bool,
        ) {
            // SAFETY: the caller's promise.
            unsafe {
                Task {
                    destination,
                    source,
                    length,
                }
                .run(Team {
                    rank,
                    size: 32,
                    is_warp,
                })
            }
        }
        let Self {
            destination,
            source,
            length,
        } = self;
        // SAFETY: the caller's promise.
        unsafe {
            if (destination | source | length) & 15 == 0
                && !self.is_fill()
                && destination.abs_diff(source) >= length
            {
                stream(destination, source, length, rank);
            } else {
                run(destination, source, length, rank, is_warp);
            }
        }
    }

    /// # Safety
    ///
    /// The buffers are valid as for `memmove` or `memset`, and every member of `team` calls this.
    #[inline(always)]
    pub unsafe fn run(self, team: Team) {
        let Self {
            destination,
            source,
            length,
        } = self;
        let head = (destination.wrapping_neg() & 7).min(length);
        let (words, tail) = ((length - head) / 8, (length - head) % 8);
        let (body, end) = (destination + head, length - tail);
        // SAFETY: the three pieces tile the buffers. The ragged ends are loaded first and stored
        // last, so that they survive an overlap in either direction.
        unsafe {
            let (first, last) = if self.is_fill() {
                let pattern = source as u64 * (u64::MAX / 255);
                fill_words(body, pattern, words, team);
                (pattern, pattern)
            } else {
                let ends = (load(source, head), load(source + end, tail));
                let backward = destination.wrapping_sub(source) < length;
                move_words(body, source + head, words, backward, team);
                ends
            };
            team.sync();
            if team.rank == 0 {
                if head != 0 {
                    store(destination, first, head);
                }
                if tail != 0 {
                    store(destination + end, last, tail);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn fill_words(destination: usize, pattern: u64, words: usize, team: Team) {
    if words == 0 {
        return;
    }
    let (start, end) = (destination.next_multiple_of(16), destination + words * 8);
    // SAFETY: the first and last words are written singly, and the aligned pairs between them together.
    unsafe {
        write(destination, pattern);
        write(end - 8, pattern);
        let mut pair = start + team.rank * 16;
        while pair + 16 <= end {
            write(pair, u128::from(pattern) << 64 | u128::from(pattern));
            pair += team.size * 16;
        }
    }
}

/// Moves `words` words to an aligned destination.
#[inline(always)]
unsafe fn move_words(destination: usize, source: usize, words: usize, backward: bool, team: Team) {
    // SAFETY: each closure reads one unit of the source.
    unsafe {
        if (destination ^ source) & 15 == 0 && words >= 4 {
            let (lead, end) = (destination & 8, words * 8 - 8);
            let (first, last): (u64, u64) = (read(source), read(source + end));
            let pairs = (words * 8 - lead) / 16;
            move_units(destination + lead, pairs, backward, team, |offset| {
                read::<u128>(source + lead + offset)
            });
            team.sync();
            write(destination, first);
            write(destination + end, last);
        } else {
            move_units(destination, words, backward, team, |offset| {
                load(source + offset, 8)
            });
        }
    }
}

/// One lane's part of a warp's copy of aligned pairs of words, with as many loads in flight as there
/// are registers for.
#[inline(always)]
unsafe fn stream(destination: usize, source: usize, length: usize, rank: usize) {
    const ROW: usize = 32 * 16;
    let mut offset = rank * 16;
    // SAFETY: every pair lies within both buffers.
    unsafe {
        while offset + 7 * ROW < length {
            let get = |row: usize| read::<u128>(source + offset + row * ROW);
            let put = |row: usize, pair: u128| write(destination + offset + row * ROW, pair);
            let (a, b, c, d) = (get(0), get(1), get(2), get(3));
            let (e, f, g, h) = (get(4), get(5), get(6), get(7));
            put(0, a);
            put(1, b);
            put(2, c);
            put(3, d);
            put(4, e);
            put(5, f);
            put(6, g);
            put(7, h);
            offset += 8 * ROW;
        }
        while offset < length {
            // Past the end, the first pair is copied again: a load under a branch would not overlap the others.
            let place = |row: usize| {
                if offset + row * ROW < length {
                    offset + row * ROW
                } else {
                    offset
                }
            };
            let get = |row: usize| read::<u128>(source + place(row));
            let put = |row: usize, pair: u128| write(destination + place(row), pair);
            let (a, b, c, d) = (get(0), get(1), get(2), get(3));
            put(0, a);
            put(1, b);
            put(2, c);
            put(3, d);
            offset += 4 * ROW;
        }
    }
}

/// Each round loads a batch on every member and only then stores it, so overlap is safe.
#[inline(always)]
unsafe fn move_units<T: Copy>(
    destination: usize,
    count: usize,
    backward: bool,
    team: Team,
    fetch: impl Fn(usize) -> T,
) {
    let offset = |index: usize| size_of::<T>() * if backward { count - 1 - index } else { index };
    let mut done: usize = 0;
    while done < count {
        let first = done + team.rank;
        // Past the end, the last unit is loaded again: a load under a branch would not overlap the others.
        let get = |step: usize| fetch(offset((first + step * team.size).min(count - 1)));
        let put = |step: usize, unit: T| {
            if first + step * team.size < count {
                // SAFETY: the unit lies in the destination.
                unsafe { write(destination + offset(first + step * team.size), unit) };
            }
        };
        let (a, b, c, d) = (get(0), get(1), get(2), get(3));
        team.sync();
        put(0, a);
        put(1, b);
        put(2, c);
        put(3, d);
        done += BATCH * team.size;
    }
}

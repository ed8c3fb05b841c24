//! Finds the lines of a batch on all lanes, so that each line can then be one item of work.

use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use gpustd::par;
use memchr::memchr_iter;

use crate::check_room;

/// The bytes that one lane searches.
const PIECE: usize = 2048;
/// The numbers that one lane adds up.
const FAN_IN: usize = 64;

pub struct Lines<'a> {
    pub text: &'a [u8],
    /// The place of each line's newline, or the text's end.
    ends: Vec<AtomicU32>,
}

impl<'a> Lines<'a> {
    pub fn find(text: &'a [u8]) -> io::Result<Self> {
        let mut before: Vec<u32> = par::map(par::chunks(text, PIECE), |piece| {
            memchr_iter(b'\n', piece).count() as u32
        });
        let newlines = sum_before(&mut before) as usize;
        let count = newlines + usize::from(!text.ends_with(b"\n"));
        check_room::<u32>(count)?;
        let ends: Vec<AtomicU32> = par::map(0..count, |_| AtomicU32::new(text.len() as u32));
        par::for_each(0..before.len(), |piece| {
            let start = piece * PIECE;
            let found = memchr_iter(b'\n', &text[start..text.len().min(start + PIECE)]);
            for (end, place) in ends[before[piece] as usize..].iter().zip(found) {
                end.store((start + place) as u32, Relaxed);
            }
        });
        Ok(Self { text, ends })
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// A line without its newline.
    #[inline]
    pub fn get(&self, index: usize) -> &'a [u8] {
        let end = |index: usize| self.ends[index].load(Relaxed) as usize;
        &self.text[index.checked_sub(1).map_or(0, |last| end(last) + 1)..end(index)]
    }
}

/// Replaces each number by the sum of those before it, and returns the sum of all.
fn sum_before(numbers: &mut [u32]) -> u32 {
    let in_turn = |numbers: &mut [u32], start: u32| {
        numbers
            .iter_mut()
            .fold(start, |sum, number| sum + std::mem::replace(number, sum))
    };
    if numbers.len() <= FAN_IN {
        return in_turn(numbers, 0);
    }
    let mut starts: Vec<u32> = par::map(par::chunks(numbers, FAN_IN), |run| run.iter().sum());
    let total = sum_before(&mut starts);
    par::for_each_mut(par::chunks_mut(numbers, FAN_IN), |index, run| {
        in_turn(run, starts[index]);
    });
    total
}

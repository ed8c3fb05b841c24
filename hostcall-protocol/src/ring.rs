//! The handshake: many device writers, one host reader, and a reply word for each port.

use core::sync::atomic::{AtomicU64, Ordering};

use crate::{Record, Reply};

/// A word that both sides can reach. A GPU needs system-scope instructions for it, and the model
/// checker brings its own atomics.
pub trait Word {
    /// Reads the word atomically.
    fn get(&self, order: Ordering) -> u64;
    /// Writes the word atomically.
    fn set(&self, value: u64, order: Ordering);
}

impl Word for AtomicU64 {
    #[inline]
    fn get(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline]
    fn set(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }
}

/// A view of the ring. Positions count words since the start and never wrap.
///
/// Invariant: every word outside the published, unretired records is zero, so the reader takes the
/// first non-zero word at its position for a header. A record is contiguous: one that starts near
/// the end runs on into spare words past the ring's length.
pub struct Ring<'a, W> {
    words: &'a [W],
    length: u64,
    retired: &'a W,
}

impl<'a, W: Word> Ring<'a, W> {
    /// `length` is a power of two, and `words` is longer than that by the largest record.
    #[inline]
    pub fn new(words: &'a [W], length: u64, retired: &'a W) -> Self {
        Self {
            words,
            length,
            retired,
        }
    }

    #[inline]
    fn index(&self, position: u64) -> usize {
        (position & (self.length - 1)) as usize
    }

    /// Device: the position up to which records may be written.
    #[inline]
    pub fn limit(&self) -> u64 {
        self.retired.get(Ordering::Acquire) + self.length
    }

    /// The words that follow the header at `position`.
    #[inline]
    pub fn body(&self, position: u64) -> &'a [W] {
        &self.words[self.index(position) + 1..]
    }

    /// Device: hands over a record whose body and port are written. The record's words were reserved
    /// by the caller and end at or before [`Self::limit`].
    #[inline(always)]
    pub fn publish(&self, position: u64, record: Record) {
        // A release at system scope costs a trip over the bus, so only records with data pay it.
        let order = if record.has_data() {
            Ordering::Release
        } else {
            Ordering::Relaxed
        };
        self.words[self.index(position)].set(record.encode(), order);
    }

    /// Host: the record at `position`, once it is published. An undecodable header is an error.
    #[inline]
    pub fn peek(&self, position: u64) -> Option<Result<Record, u64>> {
        let header = self.words[self.index(position)].get(Ordering::Acquire);
        match Record::decode(header) {
            _ if header == 0 => None,
            // Its two words are sent without a release, so either may come first.
            Some(Record::Grid(_)) if self.body(position)[0].get(Ordering::Relaxed) == 0 => None,
            record => Some(record.ok_or(header)),
        }
    }

    /// Host: the words from `position` to the end of the spare ones, and how many come before those.
    #[inline]
    pub fn rest_of_lap(&self, position: u64) -> (&'a [W], usize) {
        let start = self.index(position);
        (&self.words[start..], self.length as usize - start)
    }

    /// Host: clears `words` of records that have been read and that start in one lap, and returns the
    /// next position.
    #[inline]
    pub fn clear(&self, position: u64, words: u64) -> u64 {
        for word in &self.rest_of_lap(position).0[..words as usize] {
            word.set(0, Ordering::Relaxed);
        }
        position + words
    }

    /// Host: lets the device reuse everything before `position`, all of which is cleared.
    #[inline]
    pub fn retire(&self, position: u64) {
        self.retired.set(position, Ordering::Release);
    }
}

impl Reply {
    /// Host: ends a call whose output is written.
    #[inline]
    pub fn send(self, word: &impl Word) {
        word.set(self.encode(), Ordering::Release);
    }

    /// Device: the reply to the call tagged `tag`, or the stale word that is still there. Reading
    /// the call's output needs `order` to be `Acquire`.
    #[inline]
    pub fn receive(word: &impl Word, tag: u16, order: Ordering) -> Result<Self, u64> {
        let bits = word.get(order);
        let reply = Self::decode(bits);
        if reply.tag == tag {
            Ok(reply)
        } else {
            Err(bits)
        }
    }
}

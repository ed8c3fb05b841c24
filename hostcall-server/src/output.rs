//! Gathers the ring's text for standard output and standard error.

use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use gpustd_hostcall_protocol::{MAX_OUTPUT_BYTES, Record, Stream};

/// Text is gathered up to this size while the ring has more.
const BUFFER_BYTES: usize = 256 << 10;
/// A text of up to this many words is copied without a loop.
const SHORT: usize = 4;

pub(crate) struct Output {
    pub pending: Vec<u8>,
    /// The stream that `pending` is for. One buffer keeps the two streams in order.
    pub stream: Stream,
}

/// The most that records which start within `limit` words can add to the buffer.
fn most_bytes(limit: usize) -> usize {
    (limit + SHORT) * 8 + MAX_OUTPUT_BYTES
}

impl Output {
    pub fn new() -> Self {
        Self {
            pending: Vec::with_capacity(BUFFER_BYTES),
            stream: Stream::Out,
        }
    }

    /// Whether [`Self::gather`] may be called before the pending text is written.
    #[inline]
    pub fn has_room(&self, stream: Stream, limit: usize) -> bool {
        self.pending.is_empty()
            || stream == self.stream && self.pending.len() + most_bytes(limit) <= BUFFER_BYTES
    }

    /// Takes the text of the records for `stream` that come first in `words` and start before `limit`.
    /// Returns the words that they fill. This loop bounds the rate of `println!`.
    pub fn gather(&mut self, stream: Stream, words: &[AtomicU64], limit: usize) -> usize {
        self.stream = stream;
        self.pending.reserve(most_bytes(limit));
        let (mut taken, mut length) = (0, self.pending.len());
        let buffer = self.pending.as_mut_ptr();
        while taken < limit
            && let Some(bytes) = Record::output_bytes(words[taken].load(Acquire), stream)
        {
            let (body, count) = (&words[taken + 1..], bytes.div_ceil(8));
            let copy = |words: &[AtomicU64]| {
                for (index, word) in words.iter().enumerate() {
                    // SAFETY: texts are shorter than their records, and the last adds at most its own size.
                    unsafe {
                        ptr::write_unaligned(
                            buffer.add(length + index * 8).cast(),
                            word.load(Relaxed),
                        )
                    };
                }
            };
            if count <= SHORT {
                copy(&body[..SHORT])
            } else {
                copy(&body[..count])
            }
            (taken, length) = (taken + 1 + count, length + bytes);
        }
        // SAFETY: all of that was just written.
        unsafe { self.pending.set_len(length) };
        taken
    }
}

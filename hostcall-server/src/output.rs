//! Writes the ring's text to standard output and standard error.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{io, ptr};

use gpustd_hostcall_protocol::{Errno, MAX_OUTPUT_BYTES, Op, Record, Stream};

use crate::calls::Calls;

/// Text is gathered up to this size while the ring has more.
const BUFFER_BYTES: usize = 256 << 10;

pub(crate) struct Output {
    calls: Arc<Calls>,
    pending: Vec<u8>,
    /// The stream that `pending` is for. One buffer keeps the two streams in order.
    stream: Stream,
    written: [bool; 2],
    /// The error of each stream that the device has not been told of.
    errors: [Option<Errno>; 2],
}

impl Output {
    pub fn new(calls: Arc<Calls>) -> Self {
        Self {
            calls,
            pending: Vec::with_capacity(BUFFER_BYTES),
            stream: Stream::Out,
            written: [false; 2],
            errors: [None; 2],
        }
    }

    /// Takes the text of the records for `stream` that come first in `words` and start before `limit`.
    /// Returns the words that they fill. This loop bounds the rate of `println!`.
    pub fn gather(&mut self, stream: Stream, words: &[AtomicU64], limit: usize) -> usize {
        /// A text of up to this many words is copied without a loop.
        const SHORT: usize = 4;
        let most = (limit + SHORT) * 8 + MAX_OUTPUT_BYTES;
        if stream != self.stream || self.pending.len() + most > BUFFER_BYTES {
            self.write_pending();
            self.stream = stream;
        }
        self.pending.reserve(most);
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

    #[inline]
    pub fn write_pending(&mut self) {
        if !self.pending.is_empty() {
            self.write();
        }
    }

    fn write(&mut self) {
        let (mut text, index) = (&self.pending[..], self.stream as usize);
        while !text.is_empty() {
            match self.calls.system_call(
                Op::Write,
                [self.stream.descriptor(), 0, 0, 0],
                text,
                &mut [],
            ) {
                Ok(written @ 1..) => text = &text[written..],
                Err(Errno::EINTR) => {}
                failed => {
                    self.errors[index] = Some(failed.err().unwrap_or(Errno::EIO));
                    self.streaming().fetch_and(!(1 << index), Release);
                    break;
                }
            }
        }
        self.written[index] = text.is_empty();
        self.pending.clear();
    }

    fn streaming(&self) -> &AtomicU64 {
        &self.calls.region.control::<AtomicU64>().streaming
    }

    /// Reports the stream's error. If its last write succeeded, the device need not wait for the next.
    pub fn flush(&mut self, stream: Stream) -> Result<usize, Errno> {
        let error = self.errors[stream as usize].take();
        if error.is_none() && self.written[stream as usize] {
            self.streaming().fetch_or(1 << stream as usize, Release);
        }
        error.map_or(Ok(0), Err)
    }

    /// A reader that has gone away loses nothing that it wanted, and std ignores a closed stream.
    pub fn take_error(&mut self) -> Option<(Stream, io::Error)> {
        [Stream::Out, Stream::Err].into_iter().find_map(|stream| {
            let error = self.errors[stream as usize]
                .take()
                .filter(|&error| error != Errno::EPIPE && error != Errno::EBADF)?;
            Some((stream, io::Error::from_raw_os_error(error.0)))
        })
    }
}

//! Standard output and standard error, without a round trip.
//!
//! Text goes into the ring, so it keeps its order with every later hostcall. A write waits for its
//! result only until one has succeeded on that stream, and again after the host has met an error.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::boot::boot;
use crate::primitive::{self, SystemWord};
pub use crate::protocol::Stream;
use crate::protocol::{Errno, MAX_OUTPUT_BYTES, Op, Record, Word};
use crate::{hostcall, mem, ring};

/// How long the device goes on printing, in nanoseconds, before it looks for an error.
const RECHECK: u64 = 1 << 20;

/// The host's `streaming` bits, under the time at which they were read.
static STREAMING: AtomicU64 = AtomicU64::new(0);

/// Writes all of `text`. An error may be that of an earlier write.
pub fn write(stream: Stream, mut text: &[u8]) -> Result<(), Errno> {
    if text.len() <= MAX_OUTPUT_BYTES {
        append(stream, text);
        return if is_streaming(stream) {
            Ok(())
        } else {
            flush(stream)
        };
    }
    while !text.is_empty() {
        match hostcall::call(Op::Write, [stream.descriptor(), 0, 0, 0], text, &mut []) {
            Ok(written) => text = text.get(written..).unwrap_or_default(),
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Waits until everything written has reached the stream.
pub fn flush(stream: Stream) -> Result<(), Errno> {
    let result = hostcall::call(Op::Flush, [stream.descriptor(), 0, 0, 0], &[], &mut []);
    STREAMING.store(0, Relaxed);
    result.map(drop)
}

/// Appends `text` to standard output in one piece, unless that is exclusive or may fail.
pub fn try_write_lines(text: &[u8]) -> bool {
    if text.len() > MAX_OUTPUT_BYTES || ring::is_exclusive() || !is_streaming(Stream::Out) {
        return false;
    }
    let bytes = text.len() as u32;
    let record = Record::Output {
        stream: Stream::Out,
        bytes,
    };
    let (position, exclusive) = ring::reserve(record.words());
    if exclusive {
        ring::view().publish(position, Record::Skip { bytes });
    } else {
        publish(position, record, text);
    }
    !exclusive
}

/// While true, [`try_write_lines`] refuses. The caller holds standard output's lock.
pub fn set_exclusive(exclusive: bool) {
    ring::set_exclusive(exclusive);
}

/// Puts at most `MAX_OUTPUT_BYTES` of text into the ring.
#[inline(never)]
pub(crate) fn append(stream: Stream, text: &[u8]) {
    let record = Record::Output {
        stream,
        bytes: text.len() as u32,
    };
    publish(ring::reserve(record.words()).0, record, text);
}

#[inline(always)]
fn publish(position: u64, record: Record, text: &[u8]) {
    let ring = ring::view();
    // SAFETY: the record's words are reserved, and atomics may be written through a shared borrow.
    unsafe { mem::copy_to_words(ring.body(position).as_ptr().cast_mut().cast(), text) };
    ring.publish(position, record);
}

fn is_streaming(stream: Stream) -> bool {
    let (now, mut known) = (primitive::clock(), STREAMING.load(Relaxed));
    if now.abs_diff(known) > RECHECK {
        // Lanes that come meanwhile use the old bits, and do not all read over the bus.
        if known != 0 {
            STREAMING.store(now & !3 | known & 3, Relaxed);
        }
        known = now & !3 | boot().region.control::<SystemWord>().streaming.get(Relaxed) & 3;
        STREAMING.store(known, Relaxed);
    }
    known >> stream as u32 & 1 != 0
}

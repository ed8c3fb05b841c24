//! Reads the input in large batches of whole lines, on a thread of its own.

use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use crate::check_room;

/// The largest batch, and so the longest line. Places in a batch fit a `u32`.
pub const MAX_BYTES: usize = 1 << 30;

/// A buffer, and how much of it holds lines.
type Batch = (Vec<u8>, usize);

/// The size of batch for an input of this length, if it is known, and for the room on the heap.
pub fn default_size(length: Option<u64>) -> usize {
    /// Two buffers, and the tables of a batch of very short lines.
    const ROOM: usize = 16;
    let mut size = length.map_or(32 << 20, |length| {
        (length + 1).clamp(4096, 256 << 20) as usize
    });
    while size > 4096 && check_room::<u8>(size * ROOM).is_err() {
        size /= 2;
    }
    size
}

/// Calls `process` with each batch in order. With `overlap`, the next one is read meanwhile.
pub fn for_each(
    input: Box<dyn Read + Send>,
    size: usize,
    overlap: bool,
    mut process: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let (give_back, empty) = mpsc::channel();
    let (send, full) = mpsc::channel();
    for _ in 0..1 + usize::from(overlap) {
        _ = give_back.send(Vec::new());
    }
    // After a bad line nobody waits for this thread, which may be blocked on a pipe.
    let reader = thread::Builder::new().spawn(move || read(input, size, &empty, &send))?;
    for (number, (buffer, length)) in full.into_iter().enumerate() {
        let text = &buffer[..length];
        process(if number == 0 { skip_bom(text)? } else { text })?;
        _ = give_back.send(buffer);
    }
    reader
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn skip_bom(text: &[u8]) -> io::Result<&[u8]> {
    let problem = match text {
        [0xEF, 0xBB, 0xBF, rest @ ..] => return Ok(rest),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, b'{', ..] | [b'{', 0, ..] => {
            "it is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`"
        }
        [0x1F, 0x8B, ..] => "it is compressed; use `zcat FILE | log-stats - ...`",
        _ => return Ok(text),
    };
    Err(io::Error::new(ErrorKind::InvalidData, problem))
}

fn read(
    mut input: Box<dyn Read + Send>,
    mut size: usize,
    empty: &Receiver<Vec<u8>>,
    full: &Sender<Batch>,
) -> io::Result<()> {
    // The start of the line that the last batch cut short.
    let mut rest: Vec<u8> = Vec::new();
    for mut buffer in empty {
        let (length, is_last) = loop {
            if buffer.len() < size {
                check_room::<u8>(size)?;
                buffer = vec![0; size];
            }
            buffer[..rest.len()].copy_from_slice(&rest);
            let filled = rest.len() + fill(&mut input, &mut buffer[rest.len()..])?;
            if filled < size {
                break (filled, true);
            }
            let length = memchr::memrchr(b'\n', &buffer).map_or(0, |newline| newline + 1);
            check_room::<u8>(size - length)?;
            rest = buffer[length..].to_vec();
            if length != 0 {
                break (length, false);
            }
            if size == MAX_BYTES {
                return Err(io::Error::other("a line is longer than 1 GiB"));
            }
            size = MAX_BYTES.min(size * 2);
        };
        if length == 0 || full.send((buffer, length)).is_err() || is_last {
            break;
        }
    }
    Ok(())
}

/// Reads until the buffer is full or the input ends.
fn fill(input: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

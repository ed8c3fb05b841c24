//! Buffers in device memory, which move by DMA. Regular files are read and written straight through
//! the transfer buffers, and large reads on several threads.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use gpustd_hostcall_protocol::{Errno, Op, Request, Span};
use rustix::fs::{OFlags, SeekFrom};
use rustix::io::retry_on_intr;

use crate::{Device, Linux, Transfer};

/// One reader's share at a time. Less than two of these is read by one thread.
const SHARE_BYTES: u64 = 4 << 20;
/// Copying out of the page cache stops scaling at about this many threads.
const READERS: usize = 12;
/// The most that Linux moves in one call.
const MAX_WRITE_BYTES: u64 = 0x7fff_f000;

fn errno(error: rustix::io::Errno) -> Errno {
    Errno(error.raw_os_error())
}

pub fn fetch(device: &dyn Device, address: u64, into: &mut [u8]) -> Result<(), Errno> {
    let mut done: usize = 0;
    device.transfer().fetch(address, into.len(), &mut |piece| {
        into[done..][..piece.len()].copy_from_slice(piece);
        done += piece.len();
        true
    })
}

pub fn deliver(device: &dyn Device, mut address: u64, from: &[u8]) -> Result<(), Errno> {
    let mut transfer = device.transfer();
    for piece in from.chunks(transfer.buffer().len()) {
        transfer.buffer()[..piece.len()].copy_from_slice(piece);
        transfer.deliver(address, piece.len())?;
        address += piece.len() as u64;
    }
    Ok(())
}

/// Serves the call if it reads or writes a regular file from device memory. The spans are valid.
pub fn serve(
    linux: &Linux,
    device: &dyn Device,
    op: Op,
    request: &Request,
) -> Option<Result<usize, Errno>> {
    let (span, offset) = match op {
        Op::Read => (request.output, None),
        Op::ReadAt => (request.output, Some(request.args[1])),
        Op::Write => (request.input, None),
        Op::WriteAt => (request.input, Some(request.args[1])),
        _ => return None,
    };
    let file = linux
        .descriptor(request.args[0])
        .ok()
        .filter(|file| span.address != 0 && file.is_regular_file())?;
    let file = file.as_fd();
    let moved = match op {
        Op::Write | Op::WriteAt => write(device, file, span, offset),
        _ if span.length >= 2 * SHARE_BYTES => read_in_parallel(device, file, span, offset),
        _ => read(device, file, span, offset),
    };
    Some(moved.map(|bytes| bytes as usize))
}

/// Repeats `step` on pieces of `span` until one falls short. An error counts only if nothing moved.
pub fn in_pieces(
    span: Span,
    most: usize,
    mut step: impl FnMut(u64, usize) -> Result<usize, Errno>,
) -> Result<u64, Errno> {
    let mut done: u64 = 0;
    while done < span.length {
        let wanted = (span.length - done).min(most as u64) as usize;
        match step(done, wanted) {
            Err(error) if done == 0 => return Err(error),
            Ok(moved) if moved == wanted => done += moved as u64,
            short => return Ok(done + short.unwrap_or(0) as u64),
        }
    }
    Ok(done)
}

fn read(
    device: &dyn Device,
    file: BorrowedFd<'_>,
    span: Span,
    offset: Option<u64>,
) -> Result<u64, Errno> {
    let mut transfer = device.transfer();
    in_pieces(span, transfer.buffer().len(), |done, wanted| {
        let buffer = &mut transfer.buffer()[..wanted];
        let moved = retry_on_intr(|| match offset {
            Some(offset) => rustix::io::pread(file, &mut *buffer, offset.saturating_add(done)),
            None => rustix::io::read(file, &mut *buffer),
        });
        let moved = moved.map_err(errno)?;
        transfer.deliver(span.address + done, moved).map(|()| moved)
    })
}

/// Linux keeps one write whole among others to the same file, so pieces must not be seen.
fn write(
    device: &dyn Device,
    file: BorrowedFd<'_>,
    span: Span,
    offset: Option<u64>,
) -> Result<u64, Errno> {
    let mut transfer = device.transfer();
    if span.length <= transfer.buffer().len() as u64 {
        return write_pieces(&mut *transfer, file, span, offset);
    }
    let flags = rustix::fs::fcntl_getfl(file).map_err(errno)?;
    if flags.contains(OFlags::APPEND) {
        return write_whole(transfer, file, span, offset);
    }
    if offset.is_some() {
        return write_pieces(&mut *transfer, file, span, offset);
    }
    // One seek claims the range, so that two writers of one descriptor get different bytes.
    let claimed = rustix::fs::seek(file, SeekFrom::Current(span.length as i64));
    let Some(start) = claimed.ok().and_then(|end| end.checked_sub(span.length)) else {
        return write_whole(transfer, file, span, offset);
    };
    let written = write_pieces(&mut *transfer, file, span, Some(start));
    if written != Ok(span.length) {
        rustix::fs::seek(file, SeekFrom::Start(start + written.unwrap_or(0))).map_err(errno)?;
    }
    written
}

fn write_once(file: BorrowedFd<'_>, bytes: &[u8], offset: Option<u64>) -> Result<usize, Errno> {
    retry_on_intr(|| match offset {
        Some(offset) => rustix::io::pwrite(file, bytes, offset),
        None => rustix::io::write(file, bytes),
    })
    .map_err(errno)
}

/// Gathers the bytes in host memory first.
fn write_whole(
    mut transfer: Box<dyn Transfer + '_>,
    file: BorrowedFd<'_>,
    span: Span,
    offset: Option<u64>,
) -> Result<u64, Errno> {
    let length = span.length.min(MAX_WRITE_BYTES) as usize;
    let mut whole: Vec<u8> = Vec::new();
    whole.try_reserve_exact(length).map_err(|_| Errno::ENOMEM)?;
    transfer.fetch(span.address, length, &mut |piece| {
        whole.extend_from_slice(piece);
        true
    })?;
    drop(transfer);
    write_once(file, &whole, offset).map(|written| written as u64)
}

fn write_pieces(
    transfer: &mut dyn Transfer,
    file: BorrowedFd<'_>,
    span: Span,
    offset: Option<u64>,
) -> Result<u64, Errno> {
    let (mut done, mut outcome): (u64, Result<(), Errno>) = (0, Ok(()));
    let fetched = transfer.fetch(span.address, span.length as usize, &mut |piece| {
        let moved = write_once(
            file,
            piece,
            offset.map(|offset| offset.saturating_add(done)),
        );
        done += moved.unwrap_or(0) as u64;
        outcome = moved.map(drop);
        moved == Ok(piece.len())
    });
    match fetched.and(outcome) {
        Err(error) if done == 0 => Err(error),
        _ => Ok(done),
    }
}

fn read_in_parallel(
    device: &dyn Device,
    file: BorrowedFd<'_>,
    span: Span,
    offset: Option<u64>,
) -> Result<u64, Errno> {
    let position = offset.map_or_else(|| rustix::fs::tell(file).map_err(errno), Ok)?;
    let length = (rustix::fs::fstat(file).map_err(errno)?.st_size as u64)
        .saturating_sub(position)
        .min(span.length);
    if length < 2 * SHARE_BYTES {
        return read(device, file, span, offset);
    }
    // One seek claims the range, so that two readers of one descriptor get different bytes.
    let start = match offset {
        Some(offset) => offset,
        None => rustix::fs::seek(file, SeekFrom::Current(length as i64)).map_err(errno)? - length,
    };
    let next = AtomicU64::new(0);
    // Where the data first stops, and why.
    let stop: Mutex<(u64, Option<Errno>)> = Mutex::new((length, None));
    let reader = || {
        for at in std::iter::repeat_with(|| next.fetch_add(SHARE_BYTES, Relaxed))
            .take_while(|&at| at < length)
        {
            let share = Span {
                address: span.address + at,
                length: SHARE_BYTES.min(length - at),
            };
            let result = read(device, file, share, Some(start + at));
            if result != Ok(share.length) {
                let (mut stop, end) = (
                    stop.lock().expect("no reader panics"),
                    at + result.unwrap_or(0),
                );
                *stop = if end < stop.0 {
                    (end, result.err())
                } else {
                    *stop
                };
                return;
            }
        }
    };
    let readers = thread::available_parallelism()
        .map_or(1, usize::from)
        .min(READERS)
        .min((length / SHARE_BYTES) as usize);
    thread::scope(|scope| {
        // A reader that cannot start leaves its work to the others.
        (1..readers).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, reader)));
        reader();
    });
    let (moved, error) = stop.into_inner().expect("no reader panics");
    if offset.is_none() && moved < length {
        rustix::fs::seek(file, SeekFrom::Start(start + moved)).map_err(errno)?;
    }
    error.filter(|_| moved == 0).map_or(Ok(moved), Err)
}

//! `mmap`. A mapping is a block of the heap, and that of a file holds a copy which is made at once.

use alloc::collections::BTreeMap;
use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ops::Range;

use gpustd_libc::heap;
use libc::{MAP_ANONYMOUS, PROT_READ, PROT_WRITE, c_int, c_void};

use crate::errno::{Errno, Result, require};
use crate::host::ask;
use crate::io::read_at;
use crate::storage::{Heap, Locked};

pub const PAGE: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Anonymous,
    SharedAnonymous,
    File,
    SharedFile,
}

/// What is left of a mapping, from the address that it is listed under.
#[derive(Clone, Copy)]
struct Stretch {
    end: usize,
    kind: Kind,
    /// The heap's block, which is freed when no stretch of it is left.
    block: (usize, Layout),
}

type Stretches = BTreeMap<usize, Stretch, Heap>;

static STRETCHES: Locked<Stretches> = Locked::new(BTreeMap::new_in(Heap));

fn pages(start: usize, length: usize) -> Result<Range<usize>> {
    require(start.is_multiple_of(PAGE), Errno::EINVAL)?;
    let end: Option<usize> = length
        .checked_next_multiple_of(PAGE)
        .and_then(|length| start.checked_add(length));
    Ok(start..end.ok_or(Errno::ENOMEM)?)
}

/// The last stretch that overlaps `range`.
fn last_within(stretches: &Stretches, range: &Range<usize>) -> Option<(usize, Stretch)> {
    let (&start, &stretch) = stretches.range(..range.end).next_back()?;
    (stretch.end > range.start).then_some((start, stretch))
}

/// The kind of the one mapping that holds all of `range`.
fn kind_of(range: &Range<usize>) -> Result<Kind> {
    // Programs ask about no memory to learn what is supported.
    if range.is_empty() {
        return Ok(Kind::SharedAnonymous);
    }
    let found: Option<(usize, Stretch)> = STRETCHES.with(|stretches| last_within(stretches, range));
    let whole = found.filter(|(start, stretch)| *start <= range.start && range.end <= stretch.end);
    whole.map(|(_, stretch)| stretch.kind).ok_or(Errno::ENOMEM)
}

/// Nothing can trap an access or run the memory, and no write would reach a file.
fn check_rights(rights: c_int, kind: Kind) -> Result<()> {
    require(
        rights != libc::PROT_NONE && rights & !(PROT_READ | PROT_WRITE) == 0,
        Errno::EOPNOTSUPP,
    )?;
    require(
        kind != Kind::SharedFile || rights & PROT_WRITE == 0,
        Errno::ENODEV,
    )
}

/// Returns how many bytes the file had for it.
unsafe fn copy_file(fd: c_int, offset: i64, to: *mut u8, length: usize) -> Result {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    ask!(libc::SYS_fstat, fd, status.as_mut_ptr())?;
    require(
        status.assume_init().st_mode & libc::S_IFMT == libc::S_IFREG,
        Errno::ENODEV,
    )?;
    let mut done: usize = 0;
    while done < length {
        match read_at(
            fd,
            to.add(done).cast(),
            length - done,
            Some(offset + done as i64),
        ) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(Errno::EBADF) => return Err(Errno::EACCES),
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

pub unsafe fn map(length: usize, rights: c_int, flags: c_int, fd: c_int, offset: i64) -> Result {
    const HINTS: c_int = libc::MAP_POPULATE
        | libc::MAP_NORESERVE
        | libc::MAP_STACK
        | libc::MAP_LOCKED
        | libc::MAP_NONBLOCK;
    let kind: Kind = match (flags & libc::MAP_TYPE, flags & MAP_ANONYMOUS != 0) {
        (libc::MAP_PRIVATE, true) => Kind::Anonymous,
        (libc::MAP_PRIVATE, false) => Kind::File,
        (libc::MAP_SHARED | libc::MAP_SHARED_VALIDATE, true) => Kind::SharedAnonymous,
        (libc::MAP_SHARED | libc::MAP_SHARED_VALIDATE, false) => Kind::SharedFile,
        _ => return Err(Errno::EINVAL),
    };
    require(
        length > 0 && offset >= 0 && (offset as usize).is_multiple_of(PAGE),
        Errno::EINVAL,
    )?;
    require(
        flags & !(libc::MAP_TYPE | MAP_ANONYMOUS | HINTS) == 0,
        Errno::EOPNOTSUPP,
    )?;
    check_rights(rights, kind)?;
    let layout = Layout::from_size_align(pages(0, length)?.end, PAGE).map_err(|_| Errno::ENOMEM)?;
    let block: *mut u8 = heap::alloc(layout);
    require(!block.is_null(), Errno::ENOMEM)?;
    let filled: usize = match kind {
        Kind::Anonymous | Kind::SharedAnonymous => 0,
        _ => copy_file(fd, offset, block, layout.size())
            .inspect_err(|_| heap::dealloc(block, layout))?,
    };
    block.add(filled).write_bytes(0, layout.size() - filled);
    let start: usize = block.expose_provenance();
    let stretch = Stretch {
        end: start + layout.size(),
        kind,
        block: (start, layout),
    };
    STRETCHES.with(|stretches| stretches.insert(start, stretch));
    Ok(start)
}

pub unsafe fn unmap(start: usize, length: usize) -> Result {
    require(length > 0, Errno::EINVAL)?;
    let range: Range<usize> = pages(start, length)?;
    STRETCHES.with(|stretches| {
        while let Some((start, stretch)) = last_within(stretches, &range) {
            stretches.remove(&start);
            if start < range.start {
                stretches.insert(
                    start,
                    Stretch {
                        end: range.start,
                        ..stretch
                    },
                );
            }
            if range.end < stretch.end {
                stretches.insert(range.end, stretch);
            }
            let (block, layout) = stretch.block;
            if last_within(stretches, &(block..block + layout.size())).is_none() {
                heap::dealloc(block as *mut u8, layout);
            }
        }
    });
    Ok(0)
}

pub unsafe fn remap(start: usize, length: usize, new_length: usize, flags: c_int) -> Result {
    require(
        length > 0 && new_length > 0 && flags & !libc::MREMAP_MAYMOVE == 0,
        Errno::EINVAL,
    )?;
    let (old, new) = (pages(start, length)?, pages(start, new_length)?);
    let kind: Kind = kind_of(&old).map_err(|_| Errno::EFAULT)?;
    if new.end <= old.end {
        return if new.end < old.end {
            unmap(new.end, old.end - new.end).map(|_| start)
        } else {
            Ok(start)
        };
    }
    require(
        flags != 0 && matches!(kind, Kind::Anonymous | Kind::SharedAnonymous),
        Errno::ENOMEM,
    )?;
    let sharing: c_int = if kind == Kind::Anonymous {
        libc::MAP_PRIVATE
    } else {
        libc::MAP_SHARED
    };
    let moved: usize = map(
        new_length,
        PROT_READ | PROT_WRITE,
        sharing | MAP_ANONYMOUS,
        -1,
        0,
    )?;
    (moved as *mut u8).copy_from_nonoverlapping(start as *const u8, old.len());
    unmap(start, length).map(|_| moved)
}

/// Memory that is made read-only can still be written, which no correct program tries.
pub fn protect(start: usize, length: usize, rights: c_int) -> Result {
    check_rights(rights, kind_of(&pages(start, length)?)?).map(|()| 0)
}

/// No mapping has anything to write back.
pub fn synchronise(start: usize, length: usize) -> Result {
    kind_of(&pages(start, length)?).map(|_| 0)
}

pub unsafe fn advise(start: usize, length: usize, advice: c_int) -> Result {
    let range: Range<usize> = pages(start, length)?;
    match advice {
        libc::MADV_DONTNEED => match kind_of(&range)? {
            Kind::Anonymous => (start as *mut c_void).write_bytes(0, range.len()),
            // Its changes should be undone, but the file is no longer known.
            Kind::File => return Err(Errno::EINVAL),
            Kind::SharedAnonymous | Kind::SharedFile => {}
        },
        libc::MADV_NORMAL..=libc::MADV_WILLNEED
        | libc::MADV_FREE
        | libc::MADV_DONTFORK..=libc::MADV_POPULATE_WRITE => {}
        _ => return Err(Errno::EINVAL),
    }
    Ok(0)
}

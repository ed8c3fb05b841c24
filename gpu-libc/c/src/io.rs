//! Reading, writing and waiting, on a descriptor of any kind.

use core::mem::size_of_val;
use core::time::Duration;
use core::{ptr, slice};

use gpustd_libc::hostcall;
use gpustd_libc::protocol::os::FOREVER;
use gpustd_libc::protocol::os::system::{MAX_BYTES, WAIT_FOR_EVENTS};
use gpustd_libc::protocol::{INLINE_BYTES, Op};
use libc::{c_int, c_void, epoll_event, fd_set, iovec, pollfd, sigset_t, timespec, timeval};

use crate::errno::{Errno, Result, int, long, require};
use crate::host::{ask, fetch, on_fd};
use crate::storage::{List, bytes, list, room};
use crate::time::duration;

/// Reads at `offset`, or else at the file's position.
pub unsafe fn read_at(fd: c_int, to: *mut c_void, length: usize, offset: Option<i64>) -> Result {
    let op: Op = if offset.is_some() {
        Op::ReadAt
    } else {
        Op::Read
    };
    hostcall::call(
        op,
        [fd as u64, offset.unwrap_or(0) as u64, 0, 0],
        &[],
        room(to, length),
    )
}

pub fn write_at(fd: c_int, data: &[u8], offset: Option<i64>) -> Result {
    let op: Op = if offset.is_some() {
        Op::WriteAt
    } else {
        Op::Write
    };
    on_fd(op, fd, offset.unwrap_or(0) as usize, data)
}

/// Buffers that one call treats as one.
pub struct Pieces<'a>(&'a [iovec]);

impl Pieces<'_> {
    pub unsafe fn new(start: *const iovec, count: usize) -> Result<Self> {
        require(count <= libc::UIO_MAXIOV as usize, Errno::EINVAL)?;
        Ok(Self(if count == 0 {
            &[]
        } else {
            slice::from_raw_parts(start, count)
        }))
    }

    /// Room for as much of them as one call carries.
    pub fn room(&self) -> Result<List> {
        let total: usize = self
            .0
            .iter()
            .fold(0, |total, piece| piece.iov_len.saturating_add(total));
        list(total.min(MAX_BYTES as usize))
    }

    pub unsafe fn gather(&self) -> Result<List> {
        let mut joined: List = self.room()?;
        for piece in self.0 {
            let length: usize = piece.iov_len.min(joined.capacity() - joined.len());
            joined.extend_from_slice(bytes(piece.iov_base, length));
        }
        Ok(joined)
    }

    /// Lets `fill` write into one buffer, and spreads as many bytes as it returns.
    pub unsafe fn scatter(&self, fill: impl FnOnce(*mut c_void, usize) -> Result) -> Result {
        let mut joined: List = self.room()?;
        let filled: usize = fill(joined.as_mut_ptr().cast(), joined.capacity())?;
        let mut rest: &[u8] = bytes(joined.as_ptr().cast(), filled.min(joined.capacity()));
        for piece in self.0 {
            let part: &[u8];
            (part, rest) = rest.split_at(piece.iov_len.min(rest.len()));
            piece
                .iov_base
                .copy_from_nonoverlapping(part.as_ptr().cast(), part.len());
        }
        Ok(filled)
    }
}

pub unsafe fn read_pieces(
    fd: c_int,
    pieces: *const iovec,
    count: usize,
    offset: Option<i64>,
) -> Result {
    Pieces::new(pieces, count)?.scatter(|to, length| read_at(fd, to, length, offset))
}

pub unsafe fn write_pieces(
    fd: c_int,
    pieces: *const iovec,
    count: usize,
    offset: Option<i64>,
) -> Result {
    write_at(fd, &Pieces::new(pieces, count)?.gather()?, offset)
}

pub fn seek(fd: c_int, offset: i64, whence: c_int) -> Result {
    let position: List = fetch(
        Op::Seek,
        [fd as u64, offset as u64, whence as u64, 0],
        &[],
        8,
    )?;
    Ok(usize::from_le_bytes(
        *position.first_chunk().ok_or(Errno::EPROTO)?,
    ))
}

/// A timeout as the protocol has it.
fn nanoseconds(timeout: Option<Duration>) -> u64 {
    timeout
        .and_then(|timeout| timeout.as_nanos().try_into().ok())
        .unwrap_or(FOREVER)
}

pub fn milliseconds(timeout: c_int) -> Option<Duration> {
    u64::try_from(timeout).ok().map(Duration::from_millis)
}

/// A handler runs on a thread of its own, so no mask could make it interrupt a wait.
unsafe fn timeout_without_mask(
    timeout: *const timespec,
    mask: *const sigset_t,
) -> Result<Option<Duration>> {
    require(mask.is_null(), Errno::ENOSYS)?;
    timeout.as_ref().map(duration).transpose()
}

pub unsafe fn poll(start: *mut pollfd, count: usize, timeout: Option<Duration>) -> Result {
    require(count <= 1 << 20, Errno::EINVAL)?;
    let entries: &mut [pollfd] = if count == 0 {
        &mut []
    } else {
        slice::from_raw_parts_mut(start, count)
    };
    let asked: &[u8] = bytes(entries.as_ptr().cast(), size_of_val(entries));
    let answer: List = fetch(
        Op::Poll,
        [nanoseconds(timeout), 0, 0, 0],
        asked,
        asked.len(),
    )?;
    entries
        .as_mut_ptr()
        .cast::<u8>()
        .copy_from_nonoverlapping(answer.as_ptr(), answer.len());
    Ok(entries.iter().filter(|entry| entry.revents != 0).count())
}

pub unsafe fn ppoll(
    start: *mut pollfd,
    count: usize,
    timeout: *const timespec,
    mask: *const sigset_t,
) -> Result {
    poll(start, count, timeout_without_mask(timeout, mask)?)
}

pub unsafe fn wait_for_events(
    fd: c_int,
    events: *mut epoll_event,
    most: c_int,
    timeout: Option<Duration>,
) -> Result {
    /// So many fit in a port, which is the quick way back. The next call gets any others.
    const MOST: c_int = ((INLINE_BYTES - 16) / size_of::<epoll_event>()) as c_int;
    ask!(
        WAIT_FOR_EVENTS,
        fd,
        nanoseconds(timeout),
        events,
        most.min(MOST)
    )
}

/// `sets` are the descriptors to read, those to write and those with urgent data.
unsafe fn select_among(end: c_int, sets: [*mut fd_set; 3], timeout: Option<Duration>) -> Result {
    use libc::{POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, POLLPRI};
    /// For each set, the event to ask for and those that count.
    const EVENTS: [(i16, i16); 3] = [
        (POLLIN, POLLIN | POLLHUP | POLLERR),
        (POLLOUT, POLLOUT | POLLERR),
        (POLLPRI, POLLPRI),
    ];
    require(
        (0..=libc::FD_SETSIZE as c_int).contains(&end),
        Errno::EINVAL,
    )?;
    let mut entries: List<pollfd> = list(end as usize)?;
    for fd in 0..end {
        let asking = sets
            .iter()
            .zip(EVENTS)
            .filter(|(set, _)| !set.is_null() && libc::FD_ISSET(fd, **set));
        let events: i16 = asking.fold(0, |events, (_, (asked, _))| events | asked);
        entries.extend((events != 0).then_some(pollfd {
            fd,
            events,
            revents: 0,
        }));
    }
    poll(entries.as_mut_ptr(), entries.len(), timeout)?;
    require(
        entries.iter().all(|entry| entry.revents & POLLNVAL == 0),
        Errno::EBADF,
    )?;
    let mut ready: usize = 0;
    for entry in &entries {
        for (&set, (asked, counted)) in sets.iter().zip(EVENTS) {
            match (entry.events & asked, entry.revents & counted) {
                (0, _) => {}
                (_, 0) => libc::FD_CLR(entry.fd, set),
                _ => ready += 1,
            }
        }
    }
    Ok(ready)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn select(
    end: c_int,
    read: *mut fd_set,
    write: *mut fd_set,
    urgent: *mut fd_set,
    timeout: *mut timeval,
) -> c_int {
    let start: Duration = gpustd_libc::time::monotonic();
    let limit: Option<Duration> = match timeout.as_ref() {
        Some(limit) if limit.tv_sec < 0 || limit.tv_usec < 0 => return int(Err(Errno::EINVAL)),
        limit => limit.map(|limit| {
            Duration::from_secs(limit.tv_sec as u64) + Duration::from_micros(limit.tv_usec as u64)
        }),
    };
    let ready: Result = select_among(end, [read, write, urgent], limit);
    if let Some(limit) = limit {
        let left: Duration = limit.saturating_sub(gpustd_libc::time::monotonic() - start);
        ptr::write(
            timeout,
            timeval {
                tv_sec: left.as_secs() as i64,
                tv_usec: left.subsec_micros().into(),
            },
        );
    }
    int(ready)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pselect(
    end: c_int,
    read: *mut fd_set,
    write: *mut fd_set,
    urgent: *mut fd_set,
    timeout: *const timespec,
    mask: *const sigset_t,
) -> c_int {
    int(timeout_without_mask(timeout, mask)
        .and_then(|timeout| select_among(end, [read, write, urgent], timeout)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn eventfd_read(fd: c_int, value: *mut u64) -> c_int {
    int(read_at(fd, value.cast(), 8, None).map(|_| 0))
}

#[unsafe(no_mangle)]
extern "C" fn eventfd_write(fd: c_int, value: u64) -> c_int {
    long(write_at(fd, &value.to_ne_bytes(), None)).min(0) as c_int
}

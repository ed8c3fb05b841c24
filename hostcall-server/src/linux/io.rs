//! Calls that apply to a descriptor of any kind.

use std::io::IsTerminal;
use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;
use std::time::Instant;

use gpustd_hostcall_protocol::os::Record;
use gpustd_hostcall_protocol::os::io as abi;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{FileType, OFlags, SeekFrom};
use rustix::net::SendFlags;
use rustix::pipe::PipeFlags;

use super::descriptors::{Descriptor, Descriptors};
use super::wire::{self, Error, Result, retry};

pub fn read(fd: &Descriptor, output: &mut [u8]) -> Result<usize> {
    retry(|| rustix::io::read(fd, &mut *output))
}

pub fn write(fd: &Descriptor, input: &[u8]) -> Result<usize> {
    if fd.is_socket() {
        retry(|| rustix::net::send(fd, input, SendFlags::NOSIGNAL))
    } else {
        retry(|| rustix::io::write(fd, input))
    }
}

pub fn read_at(fd: &Descriptor, offset: u64, output: &mut [u8]) -> Result<usize> {
    retry(|| rustix::io::pread(fd, &mut *output, offset))
}

pub fn write_at(fd: &Descriptor, offset: u64, input: &[u8]) -> Result<usize> {
    retry(|| rustix::io::pwrite(fd, input, offset))
}

pub fn seek(fd: &Descriptor, offset: u64, whence: u64) -> Result<u64> {
    let position = match whence {
        abi::SEEK_SET => SeekFrom::Start(offset),
        abi::SEEK_CUR => SeekFrom::Current(offset.cast_signed()),
        abi::SEEK_END => SeekFrom::End(offset.cast_signed()),
        abi::SEEK_DATA => SeekFrom::Data(offset),
        abi::SEEK_HOLE => SeekFrom::Hole(offset),
        _ => return Err(Error::INVAL),
    };
    rustix::fs::seek(fd, position)
}

pub fn pipe(table: &Descriptors) -> Result<[i32; 2]> {
    let (reader, writer) = rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?;
    Ok([reader, writer].map(|end| table.insert(end, FileType::Fifo) as i32))
}

pub fn is_terminal(fd: &Descriptor) -> bool {
    fd.as_fd().is_terminal()
}

pub fn set_nonblocking(fd: &Descriptor, nonblocking: bool) -> Result<()> {
    rustix::io::ioctl_fionbio(fd, nonblocking)
}

pub fn access_mode(fd: &Descriptor) -> Result<usize> {
    Ok((rustix::fs::fcntl_getfl(fd)? & OFlags::RWMODE).bits() as usize)
}

pub fn path_of(fd: &Descriptor) -> Result<PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd())).map_err(wire::from_io)
}

/// Waits until one of `fds` is ready, and returns false if the deadline comes first.
pub fn wait_for(fds: &mut [PollFd], deadline: Option<Instant>) -> Result<bool> {
    retry(|| {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let left = left.and_then(|left| Timespec::try_from(left).ok());
        rustix::event::poll(fds, left.as_ref())
    })
    .map(|ready| ready > 0)
}

pub fn poll(table: &Descriptors, timeout: u64, input: &[u8], output: &mut [u8]) -> Result<usize> {
    const EVENTS: u16 = abi::POLLIN | abi::POLLPRI | abi::POLLOUT | abi::POLLRDHUP;

    let output = output.get_mut(..input.len()).ok_or(Error::RANGE)?;
    let mut entries = Vec::new();
    let mut open = Vec::new();
    for bytes in input.chunks(abi::PollFd::SIZE) {
        let (mut entry, _) = wire::take_record::<abi::PollFd>(bytes)?;
        entry.revents = 0;
        match u64::try_from(entry.fd).map(|fd| table.get(fd)) {
            Ok(Ok(descriptor)) => open.push((entries.len(), descriptor)),
            Ok(Err(_)) => entry.revents = abi::POLLNVAL,
            Err(_negative) => {}
        }
        entries.push(entry);
    }

    let events = |index: usize| PollFlags::from_bits_truncate(entries[index].events & EVENTS);
    let mut fds: Vec<_> = open
        .iter()
        .map(|(index, descriptor)| PollFd::new(descriptor, events(*index)))
        .collect();
    let answered = entries.iter().any(|entry| entry.revents != 0);
    wait_for(&mut fds, wire::deadline(if answered { 0 } else { timeout }))?;

    for ((index, _), fd) in open.iter().zip(&fds) {
        entries[*index].revents = fd.revents().bits();
    }
    for (bytes, entry) in output.chunks_mut(abi::PollFd::SIZE).zip(&entries) {
        bytes.copy_from_slice(entry.as_bytes());
    }
    Ok(output.len())
}

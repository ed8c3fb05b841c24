//! The program's descriptor table.
//!
//! Its numbers are its own, so the program can name only what it opened and the three standard
//! streams. A call holds an `Arc` of its descriptor while it runs: closing the number meanwhile
//! cannot make the call land on some other file.

use std::collections::BTreeSet;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::{Arc, Once, PoisonError, RwLock};

use rustix::fs::FileType;
use rustix::process::{Resource, getrlimit, setrlimit};

use super::wire::{Error, Result};

/// An open file, pipe or socket.
#[derive(Debug)]
pub struct Descriptor {
    handle: Handle,
    kind: FileType,
}

#[derive(Debug)]
enum Handle {
    Owned(OwnedFd),
    /// One of the host's standard streams, which stays open when the program closes it.
    Standard(BorrowedFd<'static>),
}

impl Descriptor {
    /// Whether this is a regular file, whose reads and writes never wait for another process.
    pub fn is_regular_file(&self) -> bool {
        self.kind == FileType::RegularFile
    }

    pub(crate) fn is_pipe_or_socket(&self) -> bool {
        self.kind == FileType::Fifo || self.is_socket()
    }

    pub(super) fn is_socket(&self) -> bool {
        self.kind == FileType::Socket
    }

    /// Whether this is the host's standard stream of that number.
    pub(super) fn is_standard(&self, number: RawFd) -> bool {
        matches!(self.handle, Handle::Standard(fd) if fd.as_raw_fd() == number)
    }

    pub(super) fn duplicate(&self) -> Result<OwnedFd> {
        rustix::io::fcntl_dupfd_cloexec(self, FIRST_ORDINARY as RawFd)
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match &self.handle {
            Handle::Owned(fd) => fd.as_fd(),
            Handle::Standard(fd) => *fd,
        }
    }
}

/// The first number after the standard streams.
const FIRST_ORDINARY: usize = 3;

pub fn kind_of(fd: impl AsFd) -> FileType {
    rustix::fs::fstat(fd).map_or(FileType::Unknown, |stat| {
        FileType::from_raw_mode(stat.st_mode)
    })
}

pub struct Descriptors(RwLock<Table>);

struct Table {
    slots: Vec<Option<Arc<Descriptor>>>,
    /// The numbers of the empty slots.
    free: BTreeSet<usize>,
}

impl Descriptors {
    pub fn with_standard_streams() -> Descriptors {
        use rustix::stdio::{stderr, stdin, stdout};
        let slots = [stdin(), stdout(), stderr()].map(|fd| {
            Some(Arc::new(Descriptor {
                handle: Handle::Standard(fd),
                kind: kind_of(fd),
            }))
        });
        Descriptors(RwLock::new(Table {
            slots: slots.into(),
            free: BTreeSet::new(),
        }))
    }

    pub fn get(&self, number: u64) -> Result<Arc<Descriptor>> {
        let table = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let slot = usize::try_from(number)
            .ok()
            .and_then(|number| table.slots.get(number));
        slot.cloned().flatten().ok_or(Error::BADF)
    }

    pub fn count(&self) -> usize {
        let table = self.0.read().unwrap_or_else(PoisonError::into_inner);
        table.slots.len() - table.free.len()
    }

    /// Gives `fd` the lowest free number, as Linux does.
    pub fn insert(&self, fd: OwnedFd, kind: FileType) -> usize {
        self.insert_from(0, fd, kind)
    }

    pub fn duplicate(&self, number: u64) -> Result<usize> {
        let original = self.get(number)?;
        Ok(self.insert_from(FIRST_ORDINARY, original.duplicate()?, original.kind))
    }

    pub fn close(&self, number: u64) -> Result<()> {
        let number = usize::try_from(number).map_err(|_| Error::BADF)?;
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let descriptor = table.slots.get_mut(number).and_then(Option::take);
        let descriptor = descriptor.ok_or(Error::BADF)?;
        table.free.insert(number);
        // Closing can take long, so it must not hold the table.
        drop(table);
        drop(descriptor);
        Ok(())
    }

    fn insert_from(&self, lowest: usize, fd: OwnedFd, kind: FileType) -> usize {
        make_room_after(fd.as_raw_fd());
        let descriptor = Some(Arc::new(Descriptor {
            handle: Handle::Owned(fd),
            kind,
        }));
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&number) = table.free.range(lowest..).next() {
            table.free.remove(&number);
            table.slots[number] = descriptor;
            number
        } else {
            table.slots.push(descriptor);
            table.slots.len() - 1
        }
    }
}

/// Lifts the soft limit on open files once half of the usual 1,024 are in use, since a GPU runs
/// more threads than that. Until then the host and its children keep the limit they were given.
fn make_room_after(host_fd: RawFd) {
    static RAISE: Once = Once::new();
    if host_fd >= 512 {
        RAISE.call_once(|| {
            let mut limit = getrlimit(Resource::Nofile);
            limit.current = limit.maximum;
            // If this fails, the program meets the old limit as `EMFILE`.
            let _ = setrlimit(Resource::Nofile, limit);
        });
    }
}

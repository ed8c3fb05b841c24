//! The program's descriptor table.
//!
//! Its numbers are its own, so the program can name only what it opened and the three standard
//! streams. A call holds an `Arc` of its descriptor while it runs: closing the number meanwhile
//! cannot make the call land on some other file.

use std::collections::BTreeSet;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once, PoisonError, RwLock};

use rustix::fs::FileType;
use rustix::process::{Resource, getrlimit, setrlimit};

use super::wire::{Error, Result};

/// An open file, pipe or socket.
#[derive(Debug)]
pub struct Descriptor {
    handle: Handle,
    kind: FileType,
    /// The opposite of `FD_CLOEXEC`. The host's own descriptor always has that flag.
    is_inherited: AtomicBool,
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

    pub(super) fn is_inherited(&self) -> bool {
        self.is_inherited.load(Relaxed)
    }

    pub(super) fn set_inherited(&self, is_inherited: bool) {
        self.is_inherited.store(is_inherited, Relaxed);
    }

    fn owning(fd: OwnedFd, kind: FileType, is_inherited: bool) -> Arc<Self> {
        make_room_after(fd.as_raw_fd());
        Arc::new(Self {
            handle: Handle::Owned(fd),
            kind,
            is_inherited: is_inherited.into(),
        })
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
                is_inherited: true.into(),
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
        self.insert_from(0, fd, kind, false)
    }

    pub fn duplicate(&self, number: u64) -> Result<usize> {
        self.duplicate_from(number, FIRST_ORDINARY as i32, false)
    }

    /// Gives the open file a second number, `lowest` or above.
    pub fn duplicate_from(&self, number: u64, lowest: i32, is_inherited: bool) -> Result<usize> {
        let original = self.get(number)?;
        let lowest: usize = allowed_number(lowest).ok_or(Error::INVAL)?;
        Ok(self.insert_from(lowest, original.duplicate()?, original.kind, is_inherited))
    }

    /// Gives the open file the number `target` too, and closes what had it.
    pub fn duplicate_onto(&self, number: u64, target: i32, is_inherited: bool) -> Result<()> {
        let original = self.get(number)?;
        let target: usize = allowed_number(target).ok_or(Error::BADF)?;
        let copy = Descriptor::owning(original.duplicate()?, original.kind, is_inherited);
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let replaced: Option<Arc<Descriptor>> = table.put(target, copy);
        // Closing can take long, so it must not hold the table.
        drop(table);
        drop(replaced);
        Ok(())
    }

    /// What a child gets beside its standard streams, by number.
    pub fn inherited(&self) -> Vec<(RawFd, Arc<Descriptor>)> {
        let table = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let slots = (0..).zip(&table.slots).skip(FIRST_ORDINARY);
        slots
            .filter_map(|(number, slot)| {
                Some((number, slot.clone().filter(|fd| fd.is_inherited())?))
            })
            .collect()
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

    pub fn insert_from(
        &self,
        lowest: usize,
        fd: OwnedFd,
        kind: FileType,
        is_inherited: bool,
    ) -> usize {
        let descriptor = Descriptor::owning(fd, kind, is_inherited);
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let free: Option<usize> = table.free.range(lowest..).next().copied();
        let number: usize = free.unwrap_or(table.slots.len().max(lowest));
        table.put(number, descriptor);
        number
    }
}

impl Table {
    /// Returns what had the number.
    fn put(&mut self, number: usize, descriptor: Arc<Descriptor>) -> Option<Arc<Descriptor>> {
        self.free.extend(self.slots.len()..number);
        self.free.remove(&number);
        self.slots.resize(self.slots.len().max(number + 1), None);
        self.slots[number].replace(descriptor)
    }
}

/// A number that the program may choose for a descriptor. The table grows to hold it.
fn allowed_number(number: i32) -> Option<usize> {
    const MOST: u64 = 1 << 16;
    let limit: u64 = getrlimit(Resource::Nofile)
        .current
        .map_or(MOST, |limit| limit.min(MOST));
    usize::try_from(number)
        .ok()
        .filter(|&number| (number as u64) < limit)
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

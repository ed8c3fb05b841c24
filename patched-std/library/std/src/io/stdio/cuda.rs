//! Printing without the stdout lock.
//!
//! Elsewhere `println!` formats while it holds the lock, which would let one lane format at a
//! time. Here it formats into a draft on its own stack and appends the finished lines to the
//! output ring in one step. Two rules keep that from being seen:
//!
//! - While a thread holds the lock, or a partial line is buffered, the ring is *exclusive*: it
//!   refuses those appends, so they cannot land among or ahead of the holder's text.
//! - If the code being formatted prints, panics or exits, its thread first *settles* the draft:
//!   it takes the lock, writes what it has so far, and keeps the lock until the print ends.

use gpustd_libc::output::{set_exclusive, try_write_lines};

use super::{Stdout, StdoutLock, stdout};
use crate::cell::{Cell, UnsafeCell};
use crate::io::{self, Write};
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sys::futex::{Futex, futex_wait, futex_wake_all};
use crate::sys::stdio::Gather;
use crate::{fmt, ptr};

/// One of the modes below, plus a count of changes in the bits above `MODE`. Only the holder of
/// the stdout lock writes it.
static STATE: Futex = Futex::new(SHARED);
const MODE: u32 = 0b11;
/// The ring takes lines from anyone.
const SHARED: u32 = 0;
/// A thread holds the lock.
const LOCKED: u32 = 1;
/// No thread holds the lock, but a partial line is buffered.
const PARTIAL: u32 = 2;

/// How many `StdoutLock`s this thread holds.
#[thread_local]
static LOCKS: Cell<usize> = Cell::new(0);

/// The draft that this thread is formatting, until it is finished or settled.
#[thread_local]
static DRAFT: Cell<*const Draft> = Cell::new(ptr::null());

/// Returns the mode that was left.
fn enter_mode(mode: u32) -> u32 {
    let old = STATE.load(Relaxed);
    STATE.store((old | MODE).wrapping_add(1) | mode, Release);
    old & MODE
}

pub(super) fn lock(stdout: &Stdout) -> StdoutLock<'static> {
    settle();
    let lock = StdoutLock { inner: stdout.inner.lock() };
    if LOCKS.replace(LOCKS.get() + 1) == 0 && enter_mode(LOCKED) == SHARED {
        set_exclusive(true);
    }
    lock
}

#[stable(feature = "rust1", since = "1.0.0")]
impl Drop for StdoutLock<'_> {
    fn drop(&mut self) {
        if LOCKS.replace(LOCKS.get() - 1) > 1 {
            return;
        }
        let mut lines = self.inner.borrow_mut();
        let buffered = lines.as_buf_writer();
        if !buffered.buffer().is_empty() && gpustd_libc::kernel::lane().is_some() {
            // A kernel has no end of `main` at which to flush. On an error the text stays
            // buffered, and the next write reports it.
            let _ = buffered.flush_buf();
        }
        if buffered.buffer().is_empty() {
            set_exclusive(false);
            enter_mode(SHARED);
        } else {
            enter_mode(PARTIAL);
        }
        futex_wake_all(&STATE);
    }
}

/// Makes this thread's unfinished print, if it has one, as visible as it would be on Linux.
#[inline]
pub fn settle() {
    // SAFETY: a draft stays in place for as long as `DRAFT` points to it.
    if let Some(draft) = unsafe { DRAFT.get().as_ref() } {
        draft.settle();
    }
}

/// The text of one print.
///
/// Only its own thread reaches it, and no borrow of a field lasts into the code being formatted.
struct Draft {
    text: UnsafeCell<Gather>,
    /// Set once the draft is settled.
    lock: UnsafeCell<Option<StdoutLock<'static>>>,
    /// What went wrong while it was settled.
    error: Cell<Option<io::Error>>,
}

impl Draft {
    #[inline]
    fn is_open(&self) -> bool {
        ptr::eq(DRAFT.get(), self)
    }

    #[cold]
    fn settle(&self) {
        DRAFT.set(ptr::null());
        let mut lock = stdout().lock();
        // SAFETY: nothing else borrows the fields: see the type.
        unsafe {
            self.error.set(lock.write_all((*self.text.get()).as_bytes()).err());
            *self.lock.get() = Some(lock);
        }
    }

    #[cold]
    fn write_locked(&self, text: &[u8]) -> io::Result<()> {
        if self.is_open() {
            self.settle();
        }
        self.error.take().map_or_else(|| stdout().write_all(text), Err)
    }

    #[inline]
    fn finish(&self) -> io::Result<()> {
        if !self.is_open() {
            return self.error.take().map_or(Ok(()), Err);
        }
        DRAFT.set(ptr::null());
        // SAFETY: nothing else borrows the text: see the type.
        commit(unsafe { (*self.text.get()).as_bytes() })
    }
}

struct DraftWriter<'a>(&'a Draft);

impl Write for DraftWriter<'_> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.write_all(text).map(|()| text.len())
    }

    #[inline]
    fn write_all(&mut self, text: &[u8]) -> io::Result<()> {
        // SAFETY: nothing else borrows the text: see the type.
        if self.0.is_open() && unsafe { (*self.0.text.get()).push(text) } {
            return Ok(());
        }
        self.0.write_locked(text)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Draft {
    #[inline]
    fn drop(&mut self) {
        // Still open only if the code being formatted called `resume_unwind`.
        if self.is_open() {
            self.settle();
        }
    }
}

/// Writes the whole text of a print by a thread that does not hold the lock.
#[inline]
fn commit(text: &[u8]) -> io::Result<()> {
    if text.last() == Some(&b'\n') && (try_write_lines(text) || retry(text)) {
        return Ok(());
    }
    stdout().write_all(text)
}

/// Waits out the lock's holder and appends `lines`, or returns false if that takes the lock.
///
/// Taking the lock would do as well, but it would make the ring refuse the next printers, and
/// they the next: one locked write would slow all lanes down for good.
#[cold]
fn retry(lines: &[u8]) -> bool {
    loop {
        let state = STATE.load(Acquire);
        match state & MODE {
            LOCKED => _ = futex_wait(&STATE, state, None),
            PARTIAL => return false,
            _ if try_write_lines(lines) => return true,
            // The ring was not exclusive, so it has some other reason to refuse.
            _ if STATE.load(Acquire) == state => return false,
            _ => {}
        }
    }
}

pub(super) fn print(args: fmt::Arguments<'_>) -> io::Result<()> {
    if LOCKS.get() > 0 || !DRAFT.get().is_null() {
        return stdout().lock().write_fmt(args);
    }
    if let Some(text) = args.as_str() {
        return commit(text.as_bytes());
    }
    let draft = Draft {
        text: UnsafeCell::new(Gather::new()),
        lock: UnsafeCell::new(None),
        error: Cell::new(None),
    };
    DRAFT.set(&draft);
    io::default_write_fmt(&mut DraftWriter(&draft), args)?;
    draft.finish()
}

/// Stdout for `print!`, which need not even find the lock.
pub(super) struct Printer;

impl Write for Printer {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        stdout().write(buf)
    }

    #[inline]
    fn write_fmt(&mut self, args: fmt::Arguments<'_>) -> io::Result<()> {
        print(args)
    }

    fn flush(&mut self) -> io::Result<()> {
        stdout().flush()
    }
}

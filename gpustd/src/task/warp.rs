//! Async for the lanes of a warp, in step.
//!
//! Lanes exchange only plain numbers by shuffle, and all else through locks. So lanes that fall out of
//! step may panic or wait for ever, but cannot corrupt memory.

use std::any::Any;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::task::Poll;
use std::vec::Vec;

use super::{File, ask_again, block_on, lock};
use crate::device::{Lane, WARP_SIZE};

const OUT_OF_STEP: &str = "the lanes of a warp must make the same `Warp` calls in the same order";

/// The lanes of a warp, running one async function together.
///
/// Each future here completes on all lanes in the same poll. As with a shuffle, every lane that has
/// not ended must await the same ones in the same order. Await any other future through
/// [`together`](Self::together).
///
/// ```no_run
/// use gpustd::par;
/// use gpustd::task::{File, Warp, block_on};
///
/// let file = block_on(File::open("numbers"))?;
/// par::launch(1, 32, |lane| {
///     Warp::block_on(lane, async |warp| {
///         let mut byte = [0];
///         warp.read_at(&file, &mut byte, 0).await.expect("one hostcall reads 32 bytes");
///         let next = lane.shuffle_down(byte[0], 1);
///         println!("{} then {next}", byte[0]);
///     })
/// })?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Warp(Lane);

/// What the lanes share for one batch.
struct Meeting<T, R> {
    values: [Mutex<Option<T>>; WARP_SIZE as usize],
    result: OnceLock<Arc<R>>,
}

/// Where a warp's first lane leaves a meeting while the others fetch it.
struct Mailbox {
    is_taken: AtomicBool,
    meeting: RwLock<Option<Arc<dyn Any + Send + Sync>>>,
}

static MAILBOXES: [Mailbox; 512] = [const {
    Mailbox {
        is_taken: AtomicBool::new(false),
        meeting: RwLock::new(None),
    }
}; _];

impl Mailbox {
    /// A mailbox is held only while a warp that has already met reads it, so one is soon free.
    fn post(mut number: usize, meeting: Arc<dyn Any + Send + Sync>) -> usize {
        while MAILBOXES[number % MAILBOXES.len()]
            .is_taken
            .swap(true, Acquire)
        {
            number += 1;
            std::hint::spin_loop();
        }
        number %= MAILBOXES.len();
        MAILBOXES[number].put(Some(meeting));
        number
    }

    fn put(&self, meeting: Option<Arc<dyn Any + Send + Sync>>) {
        *self.meeting.write().unwrap_or_else(PoisonError::into_inner) = meeting;
    }

    fn fetch(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        self.meeting
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn free(&self) {
        self.put(None);
        self.is_taken.store(false, Release);
    }
}

impl Warp {
    /// Runs `body` on this lane, in step with the rest of its warp, which must call this too.
    pub fn block_on<T>(lane: Lane, body: impl AsyncFnOnce(Self) -> T) -> T {
        block_on(body(Self(lane)))
    }

    /// This lane, for shuffles and votes.
    pub fn lane(self) -> Lane {
        self.0
    }

    /// Awaits each lane's own future, and completes when all of them have.
    pub async fn together<F: IntoFuture>(self, future: F) -> F::Output {
        let (mut future, mut output) = (pin!(future.into_future()), None);
        poll_fn(|context| {
            if output.is_none()
                && let Poll::Ready(ready) = future.as_mut().poll(context)
            {
                output = Some(ready);
            }
            // Every lane must come back to the next vote, whether or not its own future wakes it.
            match self.0.all(output.is_some()) {
                true => Poll::Ready(output.take().expect(OUT_OF_STEP)),
                false => ask_again(context),
            }
        })
        .await
    }

    /// Awaits `work` once for the whole warp, and gives its result to every lane.
    ///
    /// The first lane's `work` gets the `value` of each lane that has not ended, in order. It runs on
    /// that lane alone, so it must not shuffle, vote or use the `Warp`.
    ///
    /// # Panics
    ///
    /// On every lane, if `work` does.
    pub async fn batch<T, R>(self, value: T, work: impl AsyncFnOnce(Vec<T>) -> R) -> Arc<R>
    where
        T: Send + 'static,
        R: Send + Sync + 'static,
    {
        let (meeting, is_first) = self.meet::<T, R>(value);
        self.together(async {
            if is_first {
                let values = meeting.values.iter().filter_map(|value| lock(value).take());
                _ = meeting.result.set(Arc::new(work(values.collect()).await));
            }
        })
        .await;
        self.0.sync_warp();
        let result = meeting.result.get();
        Arc::clone(result.expect("the first lane of the warp panicked in `Warp::batch`"))
    }

    /// Gives every lane the same meeting, with all their values in it. Also says if this is the first.
    fn meet<T: Send + 'static, R: Send + Sync + 'static>(
        self,
        value: T,
    ) -> (Arc<Meeting<T, R>>, bool) {
        let lane = self.0;
        let first = lane.ballot(true).trailing_zeros();
        let is_first = lane.index_in_warp() == first;
        let mut posted: usize = 0;
        if is_first {
            let meeting: Meeting<T, R> = Meeting {
                values: [const { Mutex::new(None) }; _],
                result: OnceLock::new(),
            };
            posted = Mailbox::post(lane.index() / WARP_SIZE as usize, Arc::new(meeting));
        }
        lane.sync_warp();
        let mailbox = MAILBOXES.get(lane.shuffle(posted as u32, first) as usize);
        let meeting = mailbox.and_then(|mailbox| mailbox.fetch()?.downcast::<Meeting<T, R>>().ok());
        if let Some(meeting) = &meeting {
            *lock(&meeting.values[lane.index_in_warp() as usize]) = Some(value);
        }
        lane.sync_warp();
        if is_first {
            MAILBOXES[posted].free();
        }
        (meeting.expect(OUT_OF_STEP), is_first)
    }

    /// Fills the lanes' buffers, one after another, from one read at the first lane's `offset` in its
    /// `file`. Returns the bytes that this lane got, which are fewer if the file ends.
    pub async fn read_at(self, file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let own = self.0.index_in_warp() as usize;
        let read = async |wanted: Vec<(usize, usize)>| {
            let (mut starts, mut total) = ([0; WARP_SIZE as usize], 0);
            for (lane, length) in wanted {
                starts[lane] = total;
                total += length;
            }
            Ok((starts, file.read_at(total, offset).await?))
        };
        let shared = self.batch((own, buffer.len()), read).await;
        let (starts, data) = (*shared).as_ref().map_err(copy_error)?;
        let rest = data.get(starts[own]..).unwrap_or_default();
        let length = rest.len().min(buffer.len());
        buffer[..length].copy_from_slice(&rest[..length]);
        Ok(length)
    }

    /// Writes the lanes' data, one after another, in one write at the first lane's `offset` in its
    /// `file`.
    pub async fn write_all_at(self, file: &File, data: &[u8], offset: u64) -> io::Result<()> {
        let write = async |pieces: Vec<Vec<u8>>| file.write_all_at(pieces.concat(), offset).await;
        let shared = self.batch(data.to_vec(), write).await;
        (*shared).as_ref().copied().map_err(copy_error)
    }
}

fn copy_error(error: &io::Error) -> io::Error {
    error
        .raw_os_error()
        .map_or_else(|| error.kind().into(), io::Error::from_raw_os_error)
}

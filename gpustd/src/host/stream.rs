//! Streams and events.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gpustd_launcher::queue::{Copier, Marker, Queue};

use super::backoff::Backoff;
use super::recording::{self, Recording, Step};
use super::sizes::check_lengths;
use super::submit::submit;
use super::timeline::Timeline;
use super::uses::Access;
use super::{Device, Error, Launch, PinnedBuffer, Result, Slice};
use crate::DeviceCopy;

/// A queue of launches and copies that run in order. Work on different streams may overlap.
#[derive(Clone)]
pub struct Stream {
    pub(super) timeline: Arc<Timeline>,
    /// Counts the clones, which the timeline's other holders are not.
    pub(super) clones: Arc<()>,
    /// Takes the work in place of the timeline.
    pub(super) recording: Option<Arc<Recording>>,
    #[cfg(feature = "cudarc-0-19")]
    pub(super) cudarc: Option<Arc<cudarc::driver::CudaStream>>,
}

/// A point in a stream.
pub struct Event {
    timeline: Arc<Timeline>,
    marker: Marker,
}

impl Stream {
    /// A new stream on the device.
    ///
    /// While a kernel that uses std runs on a GPU, 32 new streams can be had at once. One more waits
    /// for that kernel to end.
    pub fn new(device: Device) -> Result<Self> {
        device.check()?;
        if !device.is_gpu() {
            return Self::make(device);
        }
        // Making one could hold up a kernel that waits for the host.
        let (quiet, standby) = (&device.0.quiet, &device.0.standby);
        quiet
            .if_idle(|| Self::make(device))
            .or_else(|| standby.lend().map(Ok))
            .unwrap_or_else(|| {
                quiet.run(|| {
                    standby.restock(device)?;
                    Self::make(device)
                })
            })
    }

    pub(super) fn make(device: Device) -> Result<Self> {
        #[cfg(feature = "cudarc-0-19")]
        if device.is_gpu() {
            return super::cudarc::new_stream(device);
        }
        let queue = Queue::new(&device.0.raw).map_err(super::error::unusable)?;
        Ok(Self {
            timeline: Timeline::new(device, queue),
            clones: Arc::default(),
            recording: None,
            #[cfg(feature = "cudarc-0-19")]
            cudarc: None,
        })
    }

    /// Whether it has no clone and no work.
    pub(super) fn is_unused(&self) -> bool {
        // The queue holds one of cudarc's handles too.
        #[cfg(feature = "cudarc-0-19")]
        if let Some(stream) = &self.cudarc
            && Arc::strong_count(stream) > 2
        {
            return false;
        }
        Arc::strong_count(&self.clones) == 1
            && self.timeline.last().has_ended()
            && matches!(self.timeline.queue.has_reached(None), Ok(true))
    }

    /// Refuses an action that a stream which records a graph cannot do.
    pub(super) fn check_is_running(&self, action: &str) -> Result<()> {
        match self.recording {
            Some(_) => Err(recording::cannot(action)),
            None => Ok(()),
        }
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.timeline.device
    }

    /// Waits for all the work so far. The error is the first that no [`Launch`] has returned.
    pub fn synchronize(&self) -> Result<()> {
        self.check_is_running("wait for the stream")?;
        self.timeline.last().wait();
        self.timeline.take_failure()?;
        self.device().check()
    }

    /// The point after all the work so far.
    pub fn record(&self) -> Result<Event> {
        self.check_is_running("make an event")?;
        let marker = self
            .timeline
            .queue
            .mark(true)
            .map_err(|refusal| self.device().refused(refusal))?;
        Ok(Event {
            timeline: Arc::clone(&self.timeline),
            marker,
        })
    }

    /// Holds this stream's later work back until the event. The host does not wait.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.check_is_running("wait for an event")?;
        self.timeline
            .queue
            .wait_for(&event.marker)
            .map_err(|refusal| self.device().refused(refusal))
    }

    /// Starts a copy to the device. The lengths must be equal.
    pub fn upload<T: DeviceCopy>(&self, from: &PinnedBuffer<T>, to: &mut Slice<T>) -> Launch {
        self.transfer::<T>(
            (from.access(false), from.element_count()),
            (to.access(true), to.len()),
        )
    }

    /// Starts a copy from the device. The lengths must be equal.
    pub fn download<T: DeviceCopy>(&self, from: &Slice<T>, to: &mut PinnedBuffer<T>) -> Launch {
        let len = to.element_count();
        self.transfer::<T>((from.access(false), from.len()), (to.access(true), len))
    }

    /// Starts a copy within the device. The lengths must be equal.
    pub fn copy<T: DeviceCopy>(&self, from: &Slice<T>, to: &mut Slice<T>) -> Launch {
        self.transfer::<T>(
            (from.access(false), from.len()),
            (to.access(true), to.len()),
        )
    }

    fn transfer<T>(&self, (from, len): (Access, usize), (to, room): (Access, usize)) -> Launch {
        if let Err(error) = check_lengths(len, room) {
            return Launch::failed(error);
        }
        let (source, target, bytes) = (from.address, to.address, len * size_of::<T>());
        if let Some(recording) = &self.recording {
            let step = Step::Copy {
                to: target,
                from: source,
                bytes,
            };
            return Launch::recorded(recording.add(step, vec![from, to]));
        }
        // SAFETY: both ranges are this long. They are ordered against other work and kept alive,
        // and are distinct because one is borrowed mutably. A device keeps its copier.
        let start =
            |queue: &Queue| unsafe { queue.copy_with(self.needed_copier(), target, source, bytes) };
        let explain = |refusal| self.device().refused(refusal);
        Launch::queued(submit(&self.timeline, vec![from, to], None, start, explain))
    }

    /// A copy that waits behind a kernel that uses std could hold up the copies which that kernel
    /// waits for.
    pub(super) fn needed_copier(&self) -> Option<&'static Copier> {
        let (standby, quiet) = (&self.device().0.standby, &self.device().0.quiet);
        standby.copier().filter(|_| {
            quiet.if_idle(|| ()).is_none()
                && matches!(self.timeline.queue.has_reached(None), Ok(false))
        })
    }
}

impl Event {
    /// Whether the stream has reached this point.
    pub fn is_reached(&self) -> Result<bool> {
        let Timeline { device, queue, .. } = &*self.timeline;
        device.check()?;
        queue
            .has_reached(Some(&self.marker))
            .map_err(|failure| device.lose(failure))
    }

    /// Blocks until the stream reaches this point.
    pub fn wait(&self) -> Result<()> {
        let mut backoff = Backoff::new();
        while !self.is_reached()? {
            backoff.pause();
        }
        Ok(())
    }

    /// Waits for both events, and returns the time between them as the device measured it.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        earlier.wait()?;
        self.wait()?;
        let apart = || {
            Error::InvalidArguments("two events must be of one device to be compared".to_owned())
        };
        self.marker.since(&earlier.marker).ok_or_else(apart)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Stream")
            .field(&self.device())
            .finish()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Event")
            .field(&self.timeline.device)
            .finish()
    }
}

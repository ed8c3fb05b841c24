//! What a GPU gets ready before a kernel that uses std starts, for the host's work beside it.

use std::sync::{Mutex, OnceLock};

use gpustd_launcher::queue::Copier;

use super::{Device, Result, Stream, lock};

const STREAMS: usize = 32;

#[derive(Default)]
pub(super) struct Standby {
    /// Every few dozen streams, making one waits for the whole GPU.
    streams: Mutex<Vec<Stream>>,
    /// None where the driver has no assembler, which an image with machine code does not need.
    copier: OnceLock<Option<Copier>>,
}

impl Standby {
    /// No kernel that uses std may be in flight.
    pub fn stock(&self, device: Device) -> Result<()> {
        self.copier.get_or_init(|| Copier::load(&device.0.raw).ok());
        let mut streams = lock(&self.streams);
        streams.retain(Stream::is_unused);
        while streams.len() < STREAMS {
            streams.push(Stream::make(device)?);
        }
        Ok(())
    }

    /// As [`stock`](Self::stock), but only on a device that has been stocked before.
    pub fn restock(&self, device: Device) -> Result<()> {
        match self.copier.get() {
            Some(_) => self.stock(device),
            None => Ok(()),
        }
    }

    /// A stream that nobody uses. It can be lent again once it has been dropped.
    pub fn lend(&self) -> Option<Stream> {
        let streams = lock(&self.streams);
        let stream: &Stream = streams.iter().find(|stream| stream.is_unused())?;
        // Its last user's failures are not the next one's.
        let _ = stream.timeline.take_failure();
        Some(stream.clone())
    }

    /// As [`lend`](Self::lend), for a caller that cannot wait for quiet: a kernel may be waiting for it.
    pub fn lend_or_make(&self, device: Device) -> Result<Stream> {
        self.lend().map(Ok).unwrap_or_else(|| {
            Stream::make(device).inspect(|stream| lock(&self.streams).push(stream.clone()))
        })
    }

    pub fn copier(&self) -> Option<&Copier> {
        self.copier.get()?.as_ref()
    }
}

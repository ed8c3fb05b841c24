//! The device that the program runs on, and its one stream.

use super::{Result, queue};

/// The device that this program runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(pub(super) ());

/// The program's queue of launches.
#[derive(Clone, Debug)]
pub struct Stream(());

impl Device {
    /// The device that this program runs on.
    pub fn get() -> Result<Self> {
        Ok(Self(()))
    }

    /// The stream of every launch.
    pub fn stream(self) -> &'static Stream {
        &Stream(())
    }
}

impl Stream {
    /// The device that this program runs on.
    pub fn device(&self) -> Device {
        Device(())
    }

    /// Waits for the launches so far. The error is that of the first one that failed, and that nothing has reported.
    pub fn synchronize(&self) -> Result<()> {
        queue::synchronize()
    }
}

//! Starting, draining and stopping the server.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::JoinHandle;
use std::time::Duration;

use gpustd_hostcall_protocol::Region;

use crate::backlog::{Backlogs, Delay};
use crate::calls::Calls;
use crate::poller::Poller;
use crate::requests::Requests;
use crate::{Device, Linux, standby};

/// Serves a region until it is dropped.
pub struct Server {
    requests: Arc<Requests>,
    backlogs: Arc<Backlogs>,
    standby: Option<JoinHandle<()>>,
}

impl Server {
    /// `trace` lists each call on standard error.
    ///
    /// `region` must stay mapped for as long as `device` lives: a worker that is still blocked when
    /// the server stops keeps both.
    pub fn start(
        region: Region,
        linux: Linux,
        device: Arc<dyn Device>,
        trace: bool,
    ) -> io::Result<Self> {
        let requests: Arc<Requests> = Arc::default();
        let calls: Arc<Calls> = Arc::new(Calls::new(region, linux, device, trace));
        let backlogs: Arc<Backlogs> = Arc::new(Backlogs::new(Arc::clone(&calls)));
        let poller = Poller::new(calls, Arc::clone(&backlogs), Arc::clone(&requests));
        Ok(Self {
            requests,
            backlogs,
            standby: Some(standby::start(Box::new(poller))?),
        })
    }

    /// Waits until all that the device has published has been written, and returns whether it was.
    /// That can take as long as a full pipe stays full. For `patience`, see [`Delay::is_within`].
    pub fn drain(&self, patience: Option<Duration>) -> bool {
        self.drain_while(|delay| patience.is_none_or(|patience| delay.is_within(patience)))
    }

    /// For a program that is dying: serves no more calls, and drains for as long as `goes_on` says.
    pub fn halt(&self, goes_on: impl FnMut(Delay) -> bool) -> bool {
        self.requests.halt.store(true, Release);
        self.drain_while(goes_on)
    }

    fn drain_while(&self, mut goes_on: impl FnMut(Delay) -> bool) -> bool {
        let ticket: u64 = self.requests.drains.fetch_add(1, Release) + 1;
        self.requests.wake();
        self.backlogs.wait(
            || self.requests.drained.load(Acquire) >= ticket,
            |delay| !self.requests.ended.load(Acquire) && goes_on(delay),
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.requests.stop.store(true, Release);
        self.requests.wake();
        if let Some(standby) = self.standby.take() {
            standby.thread().unpark();
            // A panic there has been reported by its hook already.
            let _ = standby.join();
        }
    }
}

//! Starting, draining and stopping the server.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use gpustd_hostcall_protocol::Region;

use crate::calls::Calls;
use crate::poller::Poller;
use crate::requests::Requests;
use crate::{Device, Linux};

/// Serves a region until it is dropped.
pub struct Server {
    requests: Arc<Requests>,
    poller: Option<JoinHandle<()>>,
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
        let poller = Poller::new(
            Arc::new(Calls::new(region, linux, device, trace)),
            Arc::clone(&requests),
        );
        let poller = thread::Builder::new()
            .name("gpustd-server".to_owned())
            .spawn(move || poller.run())?;
        Ok(Self {
            requests,
            poller: Some(poller),
        })
    }

    /// Waits until all that the device has published has been written, and returns whether it was.
    /// Without a `patience` that can take as long as a full pipe stays full.
    pub fn drain(&self, patience: Option<Duration>) -> bool {
        let Some(poller) = &self.poller else {
            return false;
        };
        let (ticket, start) = (
            self.requests.drains.fetch_add(1, Release) + 1,
            Instant::now(),
        );
        poller.thread().unpark();
        while self.requests.drained.load(Acquire) < ticket {
            let waited = start.elapsed();
            if poller.is_finished() || patience.is_some_and(|patience| waited > patience) {
                return false;
            }
            if waited < Duration::from_micros(200) {
                thread::yield_now()
            } else {
                thread::sleep(waited.min(Duration::from_millis(8)) / 8)
            }
        }
        true
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.requests.stop.store(true, Release);
        if let Some(poller) = self.poller.take() {
            poller.thread().unpark();
            // A panic there has been reported by its hook already.
            let _ = poller.join();
        }
    }
}

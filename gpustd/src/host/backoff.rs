//! Waiting for a device, which has nothing to sleep on.

use std::time::{Duration, Instant};
use std::{hint, thread};

/// Spins through a short wait, and naps through a long one so as to end it at most about 1 % late.
pub(super) struct Backoff(Instant);

impl Backoff {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub fn pause(&mut self) {
        match self.0.elapsed() {
            waited if waited < Duration::from_micros(50) => hint::spin_loop(),
            waited if waited < Duration::from_millis(20) => thread::yield_now(),
            waited => thread::sleep((waited / 128).min(Duration::from_millis(2))),
        }
    }
}

//! Code that the tests' kernels take from their own package's library. It depends on gpustd alone.

use gpustd::host::{Device, Error};

pub fn cube(n: u32) -> u32 {
    n * n * n
}

pub mod codes {
    pub const ADD: u32 = 0;
    pub const MUL: u32 = 1;
}

pub fn device() -> Device {
    Device::get().unwrap()
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T, Error>, text: &str) {
    let message = result.err().expect("it fails").to_string();
    assert!(message.contains(text), "{message}");
}

/// For the tests called `gpu_only_*`. They are ignored, so that they never pass without having run;
/// `--ignored gpu_only_` runs them.
#[track_caller]
pub fn require_gpu() {
    assert!(device().is_gpu(), "this test needs a GPU");
}

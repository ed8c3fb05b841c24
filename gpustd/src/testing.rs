//! The two halves of a `#[gpu_test]`.

use std::process::{ExitCode, Termination};

/// On the device. Reporting prints the error of a `Result`.
pub fn run_test_body<T: Termination>(body: fn() -> T) {
    assert!(
        body().report() == ExitCode::SUCCESS,
        "the test returned an error"
    );
}

/// On the host. The panic holds the device's message, so `#[should_panic(expected = ..)]` works.
#[cfg(all(feature = "gpu", not(target_os = "cuda")))]
#[track_caller]
pub fn run_test(image: u64, path: &'static str) {
    use crate::host::call::Call;
    use crate::host::kernel::typed::Typed;
    use crate::host::{Device, Shape, Stream};

    let kernel = Typed::new(image, path, true);
    // A stream of its own lets tests overlap.
    let run = |stream| {
        // SAFETY: a kernel that is not safe is refused, and there are no arguments.
        unsafe { kernel.launch(Call::new(Shape::new(1, 1).on(&stream))) }.wait()
    };
    if let Err(error) = Device::get().and_then(Stream::new).and_then(run) {
        panic!("{error}");
    }
}

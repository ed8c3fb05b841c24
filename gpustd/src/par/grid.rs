//! A closure on a grid of the caller's choosing.

use std::io;

use crate::Dim3;
use crate::device::Lane;

/// Runs `body` once on every lane of `grid` blocks of `block` lanes, and waits for all of them.
///
/// Unlike the rest of `par`, this has real blocks and warps, so `body` may use barriers, shuffles and
/// shared memory. For the same reason the caller cannot do the work itself: the call waits until the
/// device has room for a block.
///
/// # Errors
///
/// `InvalidInput` if the device cannot run that shape. `Unsupported` in a native build, which has no
/// blocks or warps (the cpu device has), and on a GPU that runs one kernel at a time. `WouldBlock` if the
/// caller is itself a lane, and the device has had no room for a second.
///
/// # Panics
///
/// If `body` does.
#[track_caller]
pub fn launch(
    grid: impl Into<Dim3>,
    block: impl Into<Dim3>,
    body: impl Fn(Lane) + Sync,
) -> io::Result<()> {
    let _span = super::engine::Span::of_caller("par::launch");
    let (grid, block): (Dim3, Dim3) = (grid.into(), block.into());
    if !grid.can_number(block) {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "cannot launch 2^64 lanes or more; use a smaller grid",
        ));
    }
    run(grid, block, &body)
}

#[cfg(not(target_os = "cuda"))]
fn run(_: Dim3, _: Dim3, _: &impl Fn(Lane)) -> io::Result<()> {
    Err(io::Error::new(
        io::ErrorKind::Unsupported,
        "par::launch needs a device; run the program with `cargo gpustd run`",
    ))
}

#[cfg(target_os = "cuda")]
fn run<F: Fn(Lane) + Sync>(grid: Dim3, block: Dim3, body: &F) -> io::Result<()> {
    use gpustd_libc::kernel::{Status, launch_and_wait, take_panic};
    use gpustd_libc::overlap;
    use gpustd_libc::protocol::Errno;
    use gpustd_libc::protocol::abi::Launch;

    #[allow(missing_gpu_kernel_export_name, reason = "it is launched by address")]
    #[unsafe(link_section = ".gpustd.kernel")]
    unsafe extern "gpu-kernel" fn lanes<F: Fn(Lane) + Sync>(body: *const u8) {
        // The host is only finding out whether there is room.
        if body.is_null() {
            return;
        }
        // SAFETY: this is a lane, and the closure outlives the launch.
        unsafe {
            let exit = crate::kernel::exit::Exit::new();
            (*body.cast::<F>())(Lane::new());
            std::mem::forget(exit);
        }
    }

    let status = Status::uninit();
    let launch = Launch {
        kernel: (lanes::<F> as *const ()).addr() as u32,
        shared_bytes: 0,
        grid: grid.into(),
        block: block.into(),
        argument: std::ptr::from_ref(body).expose_provenance() as u64,
        status: status.as_ptr().expose_provenance() as u64,
    };
    // SAFETY: the kernel takes this closure, and the status is read only once the launch has ended.
    unsafe {
        status.reset();
        launch_and_wait(&launch).map_err(|error| match error {
            Errno::EINVAL => io::Error::new(
                io::ErrorKind::InvalidInput,
                std::format!(
                    "cannot launch {:?} blocks of {:?} lanes: no size may be zero, a block has at most 1024 lanes \
                     (fewer if the closure needs many registers), and a grid's y and z are at most 65535",
                    launch.grid,
                    launch.block
                ),
            ),
            Errno::EAGAIN => io::Error::new(
                io::ErrorKind::WouldBlock,
                "a launch from a lane found no room on the device within a second; launch from a thread",
            ),
            overlap::MISSING => io::Error::new(io::ErrorKind::Unsupported, overlap::EXPLANATION),
            Errno(code) => io::Error::from_raw_os_error(code),
        })?;
        if status.has_failed() {
            super::engine::resume(take_panic(&status));
        }
    }
    Ok(())
}

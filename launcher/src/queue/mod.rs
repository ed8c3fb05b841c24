//! What a host program drives a device with: ordered queues of launches and copies, and memory.
//!
//! Nothing here waits for a kernel or tracks what is in use. The `gpustd` crate does both.

mod array;
mod copier;
mod function;
mod graph;
mod launchable;
mod memory;

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{ptr, slice};

pub use array::Array;
pub use copier::Copier;
use function::FunctionOn;
pub(crate) use function::USUAL_SHARED_BYTES;
pub use function::{CPU_SHARED_BYTES, Foreign, Function};
pub use graph::Graph;
pub(crate) use launchable::is_valid_shape;
pub use launchable::{Launchable, Misshape, Shape, tensor_map};
pub use memory::{ALIGN, Allocator, Pinned};

use crate::cuda::sys::{self, CUresult};
pub use crate::cuda::{ArrayShape, Sampling, TensorMap};
use crate::{Device, Error, Failure, cpu, cuda};

/// Why a device did not take some work.
#[derive(Debug)]
pub enum Refusal {
    Full,
    /// The device still works.
    Invalid(String),
    Lost(Failure),
}

impl Refusal {
    fn of(result: CUresult) -> Self {
        match result {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Self::Full,
            CUresult::CUDA_ERROR_INVALID_VALUE
            | CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
            | CUresult::CUDA_ERROR_INVALID_HANDLE => Self::Invalid(cuda::describe(result)),
            _ if result.is_about_capture() => Self::captured(),
            _ => Self::Lost(cuda::failure(result)),
        }
    }

    fn check(result: CUresult) -> Result<(), Self> {
        result.result().map_err(|_| Self::of(result))
    }

    fn captured() -> Self {
        let reason: &str =
            "another library is capturing a stream; record gpustd's work with `Graph::record`";
        Self::Invalid(reason.to_owned())
    }

    fn other_device() -> Self {
        Self::Invalid("it belongs to another device".to_owned())
    }
}

fn is_done(result: CUresult) -> Result<bool, Failure> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(true),
        CUresult::CUDA_ERROR_NOT_READY => Ok(false),
        error => Err(cuda::failure(error)),
    }
}

/// Work that runs in order.
pub struct Queue(QueueOn);

enum QueueOn {
    Cuda(cuda::Stream),
    Cpu(cpu::Queue),
}

/// A point in a queue.
pub struct Marker(MarkerOn);

enum MarkerOn {
    Cuda(cuda::Event),
    Cpu(Arc<OnceLock<Instant>>),
}

impl Queue {
    pub fn new(device: &Device) -> Result<Self, Error> {
        Ok(Self(match device {
            Device::Cuda(context) => QueueOn::Cuda(cuda::Stream::new(context)?),
            Device::Cpu => QueueOn::Cpu(cpu::Queue::new()?),
        }))
    }

    /// Another library's stream. None on the cpu device.
    ///
    /// # Safety
    ///
    /// `raw` is a `CUstream` of the device's primary context for as long as `owner` lives.
    pub unsafe fn borrowed(
        device: &Device,
        raw: *mut c_void,
        owner: Box<dyn Send + Sync>,
    ) -> Option<Self> {
        let Device::Cuda(context) = device else {
            return None;
        };
        // SAFETY: the caller's promise.
        Some(Self(QueueOn::Cuda(unsafe {
            cuda::Stream::borrowed(context, raw.cast(), owner)
        })))
    }

    /// Refuses a queue that another library is capturing. Work would not run now, and later nothing would
    /// keep its memory alive.
    pub fn check_is_running(&self) -> Result<(), Refusal> {
        match &self.0 {
            QueueOn::Cuda(stream) if stream.is_captured() => Err(Refusal::captured()),
            _ => Ok(()),
        }
    }

    /// # Safety
    ///
    /// The shape is valid. `arguments` point to values of the function's parameters, whose sizes are
    /// `sizes`, and it may run with them. The function stays loaded until the launch has ended.
    pub unsafe fn launch(
        &self,
        function: &Function,
        (grid, block, shared_bytes): Shape,
        arguments: &[*const c_void],
        sizes: &[usize],
    ) -> Result<(), Refusal> {
        // SAFETY: the caller's promise.
        unsafe {
            match (&self.0, &function.0) {
                (QueueOn::Cuda(stream), FunctionOn::Cuda(function)) => {
                    Refusal::check(stream.launch(*function, grid, block, shared_bytes, arguments))
                }
                (QueueOn::Cpu(queue), FunctionOn::Cpu(entry, program)) => {
                    let arguments = std::iter::zip(arguments, sizes)
                        .map(|(start, &size)| slice::from_raw_parts(start.cast(), size).to_vec())
                        .collect();
                    let grid = cpu::Grid {
                        entry: *entry,
                        grid,
                        block,
                        shared_bytes,
                        arguments,
                    };
                    queue.launch(grid, Arc::clone(program));
                    Ok(())
                }
                _ => Err(Refusal::other_device()),
            }
        }
    }

    /// Copies between any two addresses, of the host or the device.
    ///
    /// # Safety
    ///
    /// The ranges do not overlap, and are valid and not otherwise in use until the copy has ended.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<(), Refusal> {
        match &self.0 {
            _ if bytes == 0 => {}
            QueueOn::Cuda(stream) => {
                stream.context.bind();
                // SAFETY: the caller's promise. Addresses are unified on every supported system.
                Refusal::check(unsafe { sys::cuMemcpyAsync(to, from, bytes, stream.raw) })?;
            }
            // SAFETY: the caller's promise.
            QueueOn::Cpu(queue) => queue.push(move || unsafe {
                ptr::with_exposed_provenance_mut::<u8>(to as usize)
                    .copy_from_nonoverlapping(ptr::with_exposed_provenance(from as usize), bytes);
            }),
        }
        Ok(())
    }

    /// The point after all the work so far.
    pub fn mark(&self, timed: bool) -> Result<Marker, Refusal> {
        self.check_is_running()?;
        Ok(Marker(match &self.0 {
            QueueOn::Cuda(stream) => {
                MarkerOn::Cuda(cuda::Event::record(stream, timed).map_err(Refusal::of)?)
            }
            QueueOn::Cpu(queue) => {
                let reached: Arc<OnceLock<Instant>> = Arc::default();
                let shared = Arc::clone(&reached);
                queue.push(move || _ = shared.set(Instant::now()));
                MarkerOn::Cpu(reached)
            }
        }))
    }

    /// Holds later work back until the marker is reached.
    pub fn wait_for(&self, marker: &Marker) -> Result<(), Refusal> {
        match (&self.0, &marker.0) {
            (QueueOn::Cuda(stream), MarkerOn::Cuda(event)) => Refusal::check(event.delay(stream)),
            (QueueOn::Cpu(queue), MarkerOn::Cpu(reached)) => {
                let reached = Arc::clone(reached);
                queue.push(move || _ = reached.wait());
                Ok(())
            }
            _ => Err(Refusal::other_device()),
        }
    }

    /// Whether the queue has reached one of its markers or, for None, its end.
    pub fn has_reached(&self, marker: Option<&Marker>) -> Result<bool, Failure> {
        match (&self.0, marker.map(|marker| &marker.0)) {
            (_, Some(MarkerOn::Cuda(event))) => is_done(event.query()),
            (_, Some(MarkerOn::Cpu(reached))) if reached.get().is_some() => Ok(true),
            (QueueOn::Cuda(stream), _) => is_done(stream.query()),
            (QueueOn::Cpu(queue), _) => queue.is_idle(),
        }
    }
}

impl Marker {
    /// None unless both are timed, reached and of one device.
    pub fn since(&self, earlier: &Self) -> Option<Duration> {
        match (&self.0, &earlier.0) {
            (MarkerOn::Cuda(this), MarkerOn::Cuda(earlier)) => {
                let milliseconds = this.milliseconds_since(earlier).ok()?;
                Some(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
            }
            (MarkerOn::Cpu(this), MarkerOn::Cpu(earlier)) => {
                Some(this.get()?.saturating_duration_since(*earlier.get()?))
            }
            _ => None,
        }
    }
}

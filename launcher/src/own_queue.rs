//! The host's side of the [queue](gpustd_hostcall_protocol::queue) on which a program launches its own kernels.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, mem, ptr, thread};

use gpustd_hostcall_protocol::Errno;
use gpustd_hostcall_protocol::abi::LaunchStatus;
use gpustd_hostcall_protocol::os::Record;
use gpustd_hostcall_protocol::queue::{self, DEPTH, Joined, Queued};
use gpustd_image::{Arch, Kernel, Parameter, plain_name};

use crate::queue::{
    Function, Launchable, Misshape, Pinned, Queue, Refusal, Shape, TensorMap, is_valid_shape,
    tensor_map,
};
use crate::{Device, Error};

/// A wait spins for this long, and then naps.
const SPIN: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);

/// A launch that has not been joined.
struct Pending {
    number: u64,
    kernel: usize,
    /// The index of its status, or why it did not start.
    start: Result<usize, (u32, String)>,
}

struct State {
    pending: Vec<Pending>,
    /// The indices of the statuses that no launch has. Those are all zeros.
    free: Vec<usize>,
}

pub(crate) struct OwnQueue {
    device: Device,
    arch: Option<Arch>,
    queue: Queue,
    kernels: Vec<(Kernel, Launchable)>,
    replay: Function,
    statuses: Pinned,
    state: Mutex<State>,
    /// One join at a time holds them.
    failures: Mutex<Failures>,
}

#[derive(Default)]
struct Failures {
    /// By their launches' numbers, as a join tells them, until their launches ask.
    kept: HashMap<u64, (Joined, Vec<u8>)>,
    /// The numbers of those that no join for any launch has told, in order.
    untold: Vec<u64>,
}

impl Failures {
    fn tell(&mut self, wanted: u64) -> Option<(Joined, Vec<u8>)> {
        if wanted != queue::ANY {
            return self.kept.remove(&wanted);
        }
        self.untold
            .drain(..)
            .find_map(|number| self.kept.get(&number).cloned())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl OwnQueue {
    /// The functions stay loaded while this lives.
    pub fn new(
        device: &Device,
        arch: Option<Arch>,
        kernels: Vec<(Kernel, Function)>,
        replay: Function,
    ) -> Result<Self, Error> {
        let launchable = |(kernel, function): (Kernel, Function)| {
            let launchable = Launchable::new(function, kernel.limits);
            (kernel, launchable)
        };
        Ok(Self {
            device: device.clone(),
            arch,
            queue: Queue::new(device)?,
            kernels: kernels.into_iter().map(launchable).collect(),
            replay,
            statuses: Pinned::new(device, DEPTH * size_of::<LaunchStatus>())?,
            state: Mutex::new(State {
                pending: Vec::new(),
                free: (0..DEPTH).collect(),
            }),
            failures: Mutex::default(),
        })
    }

    fn status_address(&self, index: usize) -> u64 {
        self.statuses.device_address() + (index * size_of::<LaunchStatus>()) as u64
    }

    /// None if the bytes are no launch, or the queue is full.
    pub fn enqueue(&self, bytes: &[u8]) -> Option<()> {
        let (launch, parameters) = Queued::split_from(bytes)?;
        let kernel: usize = (launch.kernel as usize).checked_sub(1)?;
        let values: Vec<&[u8]> = split(&self.kernels.get(kernel)?.0.parameters, parameters)?;
        let mut state = lock(&self.state);
        let status: usize = state.free.pop().filter(|_| state.pending.len() < DEPTH)?;
        let start = self
            .start(&launch, kernel, &values, status)
            .map(|()| status);
        state.free.extend(start.is_err().then_some(status));
        let number: u64 = launch.number;
        state.pending.push(Pending {
            number,
            kernel,
            start,
        });
        Some(())
    }

    fn start(
        &self,
        launch: &Queued,
        kernel: usize,
        values: &[&[u8]],
        status: usize,
    ) -> Result<(), (u32, String)> {
        let (record, launchable) = &self.kernels[kernel];
        if let Some(reason) = record.misfit(self.arch) {
            return Err((Joined::NO_VARIANT, reason));
        }
        let invalid = |reason: String| (Joined::INVALID_SHAPE, reason);
        let (Queued { grid, block, .. }, bytes) = (*launch, launch.shared_bytes as usize);
        let shape: Shape = match block {
            [0, 0, 0] => launchable.tiles(&self.device, [grid[0], grid[1]], bytes),
            _ if !is_valid_shape(grid, block) => {
                Err(Misshape::Invalid(format!("{grid:?} blocks of {block:?}")))
            }
            _ => launchable.shape(&self.device, grid, block, bytes),
        }
        .map_err(|misshape| match misshape {
            Misshape::Invalid(reason) => invalid(reason),
            Misshape::Device(error) => invalid(error.to_string()),
        })?;
        let map = |index: usize| match (
            record.parameters[index],
            values[index],
            values.get(index + 1),
        ) {
            (Parameter::TENSOR_MAP, &[size @ (2 | 4), ..], Some(&extent)) if extent.len() == 16 => {
                let word = |at: usize| u32::from_le_bytes(extent.as_chunks().0[at]);
                let address: u64 = u64::from(word(0)) | u64::from(word(1)) << 32;
                let made = tensor_map(&self.device, address, [word(2), word(3)], size.into());
                made.map(Some).map_err(|error| invalid(error.to_string()))
            }
            (Parameter::TENSOR_MAP, ..) => Err(invalid("a matrix is not described".to_owned())),
            _ => Ok(None),
        };
        let maps: Vec<Option<TensorMap>> = (0..values.len()).map(map).collect::<Result<_, _>>()?;
        let status: [u8; 8] = self.status_address(status).to_le_bytes();
        let parameters = std::iter::zip(&maps, values)
            .map(|(map, &value)| map.as_ref().map_or(value, |map| &map.0));
        let (pointers, sizes): (Vec<*const c_void>, Vec<usize>) = parameters
            .chain([&status[..]])
            .map(|bytes| (bytes.as_ptr().cast(), bytes.len()))
            .unzip();
        // SAFETY: the shape and the sizes suit the kernel. What it does is the program's own affair, on its own device.
        unsafe {
            self.queue
                .launch(&launchable.function, shape, &pointers, &sizes)
        }
        .map_err(|refusal| match refusal {
            Refusal::Invalid(reason) => {
                invalid(format!("the kernel cannot run with this block ({reason})"))
            }
            Refusal::Full => invalid("the device has no memory left for the launch".to_owned()),
            Refusal::Lost(failure) => invalid(failure.to_string()),
        })
    }

    fn wait(&self) -> Result<(), Errno> {
        let start: Instant = Instant::now();
        while !self.queue.has_reached(None).map_err(|_| Errno::EIO)? {
            match (&self.device, start.elapsed() < SPIN) {
                (Device::Cuda(_), true) => hint::spin_loop(),
                _ => thread::sleep(NAP),
            }
        }
        Ok(())
    }

    /// Waits for the launches so far, and writes a [`Joined`] with the failure that is `wanted`.
    pub fn join(&self, wanted: u64, output: &mut [u8]) -> Result<usize, Errno> {
        let mut failures = lock(&self.failures);
        let pending: Vec<Pending> = mem::take(&mut lock(&self.state).pending);
        self.wait()?;
        let launches: u32 = pending.len() as u32;
        for Pending {
            number,
            kernel,
            start,
        } in pending
        {
            let failure: Option<(Joined, Vec<u8>)> = match start {
                Ok(status) => self.conclude(status, &self.kernels[kernel].0)?,
                Err((failure, message)) => Some((
                    Joined {
                        failure,
                        ..Joined::default()
                    },
                    message.into_bytes(),
                )),
            };
            if let Some(failure) = failure {
                failures.kept.insert(number, failure);
                failures.untold.push(number);
            }
        }
        let (joined, text) = failures.tell(wanted).unwrap_or_default();
        let reply: Vec<u8> = [Joined { launches, ..joined }.as_bytes(), &text].concat();
        let bytes: usize = reply.len().min(output.len());
        output[..bytes].copy_from_slice(&reply[..bytes]);
        Ok(bytes)
    }

    /// Runs the deferred panic of a launch that has ended, if it has one, and frees its status.
    fn conclude(&self, index: usize, kernel: &Kernel) -> Result<Option<(Joined, Vec<u8>)>, Errno> {
        let status: *mut LaunchStatus = self
            .statuses
            .start()
            .cast::<LaunchStatus>()
            .wrapping_add(index);
        let mut failure: Option<(Joined, Vec<u8>)> = None;
        // SAFETY: any bits are a status, and only the replay, which takes it twice, still uses this one.
        unsafe {
            if (*status).failed.load(Acquire) != 0 {
                let address: u64 = self.status_address(index);
                let arguments: [*const c_void; 2] = [ptr::from_ref(&address).cast(); 2];
                (self
                    .queue
                    .launch(&self.replay, ([1; 3], [1; 3], 0), &arguments, &[8; 2]))
                .map_err(|_| Errno::EIO)?;
                self.wait()?;
                let (name, [file, message]) = (plain_name(&kernel.name), (*status).texts());
                let joined = Joined {
                    launches: 0,
                    failure: Joined::PANIC,
                    block: (*status).lane.block,
                    lane: (*status).lane_in_block(),
                    line: (*status).line,
                    column: (*status).column,
                    kernel_bytes: name.len() as u16,
                    file_bytes: file.len() as u16,
                };
                failure = Some((joined, [name.as_bytes(), file, message].concat()));
                status.write_bytes(0, 1);
            }
        }
        lock(&self.state).free.push(index);
        Ok(failure)
    }
}

/// The bytes of each parameter. None unless they make up `bytes`.
fn split<'a>(parameters: &[Parameter], mut bytes: &'a [u8]) -> Option<Vec<&'a [u8]>> {
    let mut take = |&parameter: &Parameter| {
        let size: usize = if parameter == Parameter::TENSOR_MAP {
            8
        } else {
            parameter.size as usize
        };
        Some(&bytes.split_off(..size.next_multiple_of(8))?[..size])
    };
    let values: Vec<&[u8]> = parameters.iter().map(&mut take).collect::<Option<_>>()?;
    bytes.is_empty().then_some(values)
}

//! A launch's arguments while they are gathered, and putting work on a stream.

use std::any::{Any, type_name};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use gpustd_launcher::queue::{Queue, Refusal};

use super::argument::Lower;
use super::kernel::Kernel;
use super::status::Status;
use super::timeline::{Outcome, Ticket, Timeline, Uses, Work};
use super::{Argument, Arguments, Device, Error, Result, Shape, Stream};
use crate::kernel::kind::Kind;

/// Some memory that an operation uses.
pub(super) struct Access {
    pub device: Device,
    pub address: u64,
    pub memory: Arc<dyn Any + Send + Sync>,
    pub uses: Arc<Uses>,
    pub writes: bool,
}

/// One argument.
pub(super) struct Lowered {
    pub fingerprint: u64,
    pub type_name: &'static str,
    /// None for a value.
    pub address: Option<u64>,
    /// The value, or the buffer's lengths, in [`Call::bytes`].
    pub bytes: Range<usize>,
}

pub struct Call {
    pub(super) shape: Shape,
    pub(super) arguments: Vec<Lowered>,
    /// A value's padding is not initialised.
    pub(super) bytes: Vec<MaybeUninit<u8>>,
    pub(super) accesses: Vec<Access>,
    pub(super) error: Option<Error>,
}

impl Call {
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            arguments: Vec::new(),
            bytes: Vec::new(),
            accesses: Vec::new(),
            error: None,
        }
    }

    pub(crate) fn of<K>(shape: Shape, arguments: impl Arguments<K>) -> Self {
        let mut call = Self::new(shape);
        arguments.lower(&mut call);
        call
    }

    pub fn push<K: Kind, A: Argument<K>>(&mut self, argument: A) {
        let (start, accesses) = (self.bytes.len(), self.accesses.len());
        Lower::lower(argument, self);
        self.arguments.push(Lowered {
            fingerprint: K::FINGERPRINT,
            type_name: type_name::<A>(),
            address: self.accesses.get(accesses).map(|access| access.address),
            bytes: start..self.bytes.len(),
        });
    }

    /// Takes at least one byte, as the kernel's slot does.
    pub(super) fn value<T: Copy>(&mut self, value: T) {
        let start = self.bytes.len();
        self.bytes.resize(
            start + size_of::<T>().max(align_of::<T>()),
            MaybeUninit::new(0),
        );
        // SAFETY: there is room.
        unsafe {
            self.bytes[start..]
                .as_mut_ptr()
                .cast::<T>()
                .write_unaligned(value)
        };
    }

    pub(super) fn memory(&mut self, access: Access, lengths: impl Copy) {
        self.accesses.push(access);
        self.value(lengths);
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    pub(super) fn has_device(&self) -> bool {
        self.shape.stream.is_some() || !self.accesses.is_empty()
    }

    pub(super) fn device(&self) -> Result<Device> {
        match (&self.shape.stream, self.accesses.first()) {
            (Some(stream), _) => Ok(stream.device()),
            (None, Some(access)) => Ok(access.device),
            (None, None) => Device::get(),
        }
    }
}

/// Queues an operation after the other streams' work that is in its way.
pub(super) fn submit(
    stream: &Stream,
    accesses: Vec<Access>,
    kernel: Option<(Arc<Kernel>, Option<Status>)>,
    start: impl FnOnce(&Queue) -> Result<(), Refusal>,
) -> Result<(Ticket, Arc<Outcome>)> {
    let (timeline, device) = (&stream.timeline, stream.device());
    let memory = accesses
        .iter()
        .map(|access| Arc::clone(&access.memory))
        .collect();
    let work = Work {
        _memory: memory,
        kernel,
    };
    let (work, error) = match prepare(timeline, &accesses) {
        Err(error) => (work, error),
        Ok(()) => match timeline.push(work, start) {
            Ok((ticket, outcome)) => {
                accesses
                    .iter()
                    .for_each(|access| access.uses.add(&ticket, access.writes));
                return Ok((ticket, outcome));
            }
            Err((work, refusal)) => {
                let error = match (refusal, &work.kernel) {
                    (Refusal::Invalid(reason), Some((kernel, _))) => Error::InvalidShape(format!(
                        "`{}` cannot run with this block ({reason}); use fewer lanes or less shared memory",
                        kernel.name
                    )),
                    (refusal, _) => device.refused(refusal),
                };
                (work, error)
            }
        },
    };
    if let Some((_, Some(status))) = work.kernel {
        // SAFETY: the kernel did not start.
        unsafe { device.0.statuses.give_back(status) };
    }
    Err(error)
}

fn prepare(timeline: &Arc<Timeline>, accesses: &[Access]) -> Result<()> {
    let device = timeline.device;
    device.check()?;
    if let Some(other) = accesses.iter().find(|access| access.device != device) {
        return Err(Error::InvalidArguments(format!(
            "a buffer is on {:?}, and the work on {device:?}; copy it there first",
            other.device
        )));
    }
    accesses
        .iter()
        .try_for_each(|access| access.uses.order(timeline, access.writes))
}

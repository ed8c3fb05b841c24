//! Recording launches and copies, and replaying them with one call.

mod instance;
mod lend;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use instance::{Instance, launches};
pub use lend::Lend;
use lend::Lent;

use super::recording::{Recorded, Recording, Step};
use super::submit::submit;
use super::timeline::{Outcome, Ticket};
use super::uses::{Access, Claim, Uses};
use super::{Device, Error, Launch, Result, Stream, lock};

/// Launches and copies that were recorded once, and run again with one call. That spares the host the cost
/// of each launch, which is more than a small kernel takes.
///
/// ```
/// # use gpustd::host::{Buffer, Device, Graph};
/// # let device = Device::open("cpu")?;
/// let (mut from, mut to) = (Buffer::filled(device, 1, 2)?, Buffer::filled(device, 0, 2)?);
/// let mut graph = Graph::record(device, |stream| stream.copy(&from, &mut to).detach())?;
/// from.fill(7)?;
/// graph.launch(device.stream(), (&from, &mut to)).wait()?;
/// assert_eq!(to.to_vec()?, [7, 7]);
/// # Ok::<(), gpustd::host::Error>(())
/// ```
pub struct Graph {
    device: Device,
    /// Each claim of its steps, once.
    accesses: Vec<Access>,
    /// They take turns, so that a replay can be queued while the last one runs. Each has its last replay.
    instances: [(Arc<Instance>, Option<Ticket>); 2],
    uses_std: bool,
    has_copies: bool,
}

impl Graph {
    /// Keeps the launches and copies that `work` puts on the stream, and runs none of them. A replay runs them in
    /// that order, with the same shapes, values and buffers.
    pub fn record(device: Device, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Self> {
        Self::of(device, Recording::new(device, false), work)
    }

    /// The same, for work that has `unsafe` or foreign kernels.
    ///
    /// # Safety
    ///
    /// The conditions of each such launch hold at every replay.
    pub unsafe fn record_unchecked(
        device: Device,
        work: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<Self> {
        Self::of(device, Recording::new(device, true), work)
    }

    fn of(
        device: Device,
        recording: Recording,
        work: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<Self> {
        let (recording, mut stream): (Arc<Recording>, Stream) =
            (Arc::new(recording), Stream::new(device)?);
        stream.recording = Some(Arc::clone(&recording));
        let (
            result,
            Recorded {
                steps,
                mut accesses,
            },
        ) = (work(&stream), recording.end());
        result?;
        let mut seen: HashSet<(*const Uses, Claim)> = HashSet::new();
        accesses.retain(|access| seen.insert((Arc::as_ptr(&access.uses), access.claim.clone())));
        let steps: Arc<[Step]> = steps.into();
        let instance =
            || Instance::new(&stream, Arc::clone(&steps)).map(|made| (Arc::new(made), None));
        Ok(Self {
            device,
            accesses,
            instances: [instance()?, instance()?],
            uses_std: launches(&steps).any(|launch| launch.uses_std()),
            has_copies: launches(&steps).count() < steps.len(),
        })
    }

    /// Queues a replay. If two are in flight, it first waits for the older one.
    ///
    /// As a launch does, a replay borrows the memory that it uses: lend it `&mut` of each buffer that it writes,
    /// and `&` of each that it only reads, in any order. A buffer that has been dropped belongs to the graph.
    pub fn launch(&mut self, stream: &Stream, memory: impl Lend) -> Launch {
        let mut lent = Lent(Vec::new());
        memory.lend(&mut lent);
        Launch::queued(
            self.check(stream, &lent.0)
                .and_then(|()| self.replay(stream)),
        )
    }

    fn check(&self, stream: &Stream, lent: &[Access]) -> Result<()> {
        stream.check_is_running("launch another graph")?;
        if stream.device() != self.device {
            return Err(Error::InvalidArguments(format!(
                "the graph is on {:?}, and the stream on {:?}",
                self.device,
                stream.device()
            )));
        }
        let mut claims: HashMap<*const Uses, Vec<&Claim>> = HashMap::new();
        for access in lent {
            claims
                .entry(Arc::as_ptr(&access.uses))
                .or_default()
                .push(&access.claim);
        }
        let is_lent = |access: &Access| {
            let mut claims = claims.get(&Arc::as_ptr(&access.uses)).into_iter().flatten();
            claims.any(|claim| claim.covers(&access.claim))
        };
        let Some(missing) = self
            .accesses
            .iter()
            .find(|access| !is_lent(access) && !access.uses.is_orphan())
        else {
            return Ok(());
        };
        let (verb, borrow) = if missing.claim.writes {
            ("writes", "&mut")
        } else {
            ("reads", "&")
        };
        Err(Error::InvalidArguments(format!(
            "the graph {verb} the buffer or array at {:#x}; pass `{borrow}` of it to `launch`",
            missing.address
        )))
    }

    fn replay(&mut self, stream: &Stream) -> Result<(Ticket, Arc<Outcome>)> {
        /// No borrow keeps two graphs apart that share a dropped buffer.
        static QUEUEING: Mutex<()> = Mutex::new(());

        self.instances.swap(0, 1);
        let (instance, last) = &mut self.instances[0];
        last.take().inspect(Ticket::wait);
        let copier = match (self.has_copies, self.uses_std) {
            (false, _) => None,
            (true, true) => self.device.0.standby.copier(),
            (true, false) => stream.needed_copier(),
        };
        let queue = || {
            let _alone = lock(&QUEUEING);
            submit(
                &stream.timeline,
                self.accesses.clone(),
                Some(Box::new(Arc::clone(instance))),
                // SAFETY: the memory is lent or the graph's own, and is ordered and kept as for any launch.
                |queue| unsafe { instance.queue(queue, copier) },
                |refusal| self.device.refused(refusal),
            )
        };
        let queued = self.device.0.quiet.admit(self.uses_std, queue);
        queued.inspect(|(ticket, _)| *last = Some(ticket.clone()))
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Graph").field(&self.device).finish()
    }
}

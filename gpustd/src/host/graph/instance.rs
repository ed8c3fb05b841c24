//! A graph's work as the device has it, with the records in which its kernels report a panic.

use std::sync::Arc;

use gpustd_launcher::queue::{Copier, Graph, Queue, Refusal};

use crate::host::quiet::DropQuietly;
use crate::host::recording::{Repeatable, Step};
use crate::host::status::Status;
use crate::host::timeline::Finish;
use crate::host::{Device, Result, Stream};

/// Only one replay has an instance at a time.
pub(super) struct Instance {
    device: Device,
    /// None on the cpu device.
    captured: Option<DropQuietly<Graph>>,
    steps: Arc<[Step]>,
    /// One for each launch.
    statuses: Vec<Status>,
}

pub(super) fn launches(steps: &[Step]) -> impl Iterator<Item = &dyn Repeatable> {
    steps.iter().filter_map(|step| match step {
        Step::Launch(launch) => Some(&**launch),
        Step::Copy { .. } => None,
    })
}

impl Instance {
    /// Nothing else uses the stream meanwhile.
    pub fn new(stream: &Stream, steps: Arc<[Step]>) -> Result<Self> {
        let (device, queue): (Device, &Queue) = (stream.device(), &stream.timeline.queue);
        let statuses = launches(&steps).map(|_| device.0.statuses.take(device));
        let mut instance = Self {
            device,
            captured: None,
            statuses: statuses.collect::<Result<_>>()?,
            steps,
        };
        // SAFETY: what is captured does not run.
        let capture = || Graph::capture(queue, || unsafe { instance.queue_steps(queue, None) });
        let captured: Option<Graph> = device
            .0
            .quiet
            .run(capture)
            .map_err(|refusal| device.refused(refusal))?;
        instance.captured = captured.map(|graph| DropQuietly::new(device, graph));
        Ok(instance)
    }

    /// With a copier, the copies are made by that, and so the steps are queued one by one.
    ///
    /// # Safety
    ///
    /// Every step may run now, and the instance's last replay has been finished.
    pub unsafe fn queue(&self, queue: &Queue, copier: Option<&Copier>) -> Result<(), Refusal> {
        // SAFETY: the caller's promise.
        unsafe {
            match (&self.captured, copier) {
                (Some(graph), None) => graph.launch(queue),
                // Capturing found each step valid. Those before a failure may be running, with nothing to say so.
                _ => self.queue_steps(queue, copier).map_err(|refusal| {
                    Refusal::Invalid(self.device.lose(self.device.refused(refusal)).to_string())
                }),
            }
        }
    }

    unsafe fn queue_steps(&self, queue: &Queue, copier: Option<&Copier>) -> Result<(), Refusal> {
        let mut statuses = self.statuses.iter();
        // SAFETY: the caller's promise.
        self.steps.iter().try_for_each(|step| unsafe {
            match *step {
                Step::Launch(ref launch) => {
                    launch.queue(queue, statuses.next().expect("each launch has one"))
                }
                Step::Copy { to, from, bytes } => queue.copy_with(copier, to, from, bytes),
            }
        })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a replay keeps its instance until it ends.
        (self.statuses.drain(..))
            .for_each(|status| unsafe { self.device.0.statuses.give_back(status) });
    }
}

impl Finish for Arc<Instance> {
    /// The error is the first launch's that has one.
    unsafe fn finish(self: Box<Self>) -> Result<()> {
        let mut result: Result<()> = Ok(());
        for (launch, status) in launches(&self.steps).zip(&self.statuses) {
            // SAFETY: the caller's promise.
            result = result.and(unsafe { launch.conclude(status) });
        }
        result
    }

    unsafe fn cancel(self: Box<Self>) {}

    fn abandon(&self) {
        launches(&self.steps)
            .find(|launch| launch.uses_std())
            .inspect(|launch| launch.abandon());
    }
}

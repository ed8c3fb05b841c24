//! Choosing and opening a device.

use std::sync::{Mutex, OnceLock};
use std::{env, fmt, ptr};

use gpustd_launcher::queue::{Allocator, CPU_SHARED_BYTES, Queue, Refusal};
use gpustd_launcher::{self as launcher, DeviceChoice, ForeignCode};

use super::backoff::Backoff;
use super::embedded::embedded;
use super::error::unusable;
use super::module::Modules;
use super::quiet::Quiet;
use super::standby::Standby;
use super::status::Statuses;
use super::{Error, Result, Stream, lock};

/// A GPU, or the cpu device. Once opened, it stays open until the process ends.
#[derive(Clone, Copy)]
pub struct Device(pub(super) &'static State);

pub(super) struct State {
    pub raw: launcher::Device,
    pub allocator: Allocator,
    pub statuses: Statuses,
    pub modules: Modules,
    /// What images that have imports are linked with.
    pub foreign: Mutex<Vec<ForeignCode>>,
    pub quiet: Quiet,
    pub standby: Standby,
    info: DeviceInfo,
    stream: OnceLock<Stream>,
    /// The first cause, which says more than the trap that follows it.
    lost: OnceLock<String>,
}

/// What a device is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What [`Device::open`] takes: `cuda:N` or `cpu`.
    pub id: String,
    /// The product's name.
    pub name: String,
    /// A GPU's compute capability, as in `sm_90`. None for the cpu device.
    pub capability: Option<u32>,
    /// A GPU's memory. None for the cpu device.
    pub memory_bytes: Option<u64>,
    /// A GPU's multiprocessors, or the host's cores.
    pub multiprocessors: u32,
    /// The most shared memory that a block may have. The cpu device has an H100's.
    pub shared_bytes: usize,
}

impl DeviceInfo {
    fn of_gpu(gpu: &launcher::GpuInfo) -> Self {
        Self {
            id: format!("cuda:{}", gpu.number),
            name: gpu.name.clone(),
            capability: Some(gpu.capability),
            memory_bytes: Some(gpu.memory_bytes),
            multiprocessors: gpu.multiprocessors,
            shared_bytes: gpu.shared_bytes as usize,
        }
    }

    fn of_cpu() -> Self {
        Self {
            id: "cpu".to_owned(),
            name: "cpu".to_owned(),
            capability: None,
            memory_bytes: None,
            multiprocessors: std::thread::available_parallelism()
                .map_or(1, |cores| cores.get() as u32),
            shared_bytes: CPU_SHARED_BYTES as usize,
        }
    }
}

impl Device {
    /// The device that `GPUSTD_DEVICE` names. Without that, a GPU if there is one, and else the cpu
    /// device with one line on standard error.
    pub fn get() -> Result<Self> {
        static DEFAULT: OnceLock<Result<Device>> = OnceLock::new();
        let choose = || match env::var("GPUSTD_DEVICE") {
            Ok(id) if !id.is_empty() => Self::open(&id),
            _ if launcher::gpus().is_err_and(|error| error.is_absence()) => {
                eprintln!("gpustd: no NVIDIA GPU was found, so kernels run on the cpu device");
                Self::open("cpu")
            }
            _ => Self::open("cuda"),
        };
        DEFAULT.get_or_init(choose).clone()
    }

    /// Opens `cuda`, `cuda:N` or `cpu`. It never falls back to another.
    pub fn open(id: &str) -> Result<Self> {
        static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());
        let choice: DeviceChoice = id
            .parse()
            .map_err(|advice| Error::Device(format!("there is no device `{id}`: {advice}")))?;
        let mut open = lock(&OPEN);
        let raw = launcher::Device::open(choice).map_err(unusable)?;
        let info = match &raw {
            launcher::Device::Cuda(context) => DeviceInfo::of_gpu(&context.info),
            launcher::Device::Cpu => DeviceInfo::of_cpu(),
        };
        if let Some(&device) = open.iter().find(|device| device.info().id == info.id) {
            return Ok(device);
        }
        let device = Self(Box::leak(Box::new(State {
            allocator: Allocator::new(&raw).map_err(unusable)?,
            raw,
            statuses: Statuses::default(),
            modules: Modules::default(),
            foreign: Mutex::default(),
            quiet: Quiet::default(),
            standby: Standby::default(),
            info,
            stream: OnceLock::new(),
            lost: OnceLock::new(),
        })));
        let stream = Stream::new(device)?;
        device.0.stream.get_or_init(|| stream);
        open.push(device);
        Ok(device)
    }

    /// Every GPU, and then the cpu device.
    pub fn list() -> Result<Vec<DeviceInfo>> {
        let gpus = match launcher::gpus() {
            Err(error) if error.is_absence() => Vec::new(),
            found => found.map_err(unusable)?,
        };
        Ok(gpus
            .iter()
            .map(DeviceInfo::of_gpu)
            .chain([DeviceInfo::of_cpu()])
            .collect())
    }

    /// What this device is.
    pub fn info(self) -> &'static DeviceInfo {
        &self.0.info
    }

    /// False for the cpu device.
    pub fn is_gpu(self) -> bool {
        self.0.info.capability.is_some()
    }

    /// The stream of launches that name none.
    pub fn stream(self) -> &'static Stream {
        self.0.stream.get().expect("`open` made it")
    }

    /// Loads the program's kernels now. Otherwise the first launch from each image blocks while the
    /// driver assembles it, which takes from a tenth of a second to a few seconds.
    pub fn preload(self) -> Result<()> {
        embedded().try_for_each(|image| self.0.modules.get(self, image).map(drop))
    }

    /// Adds relocatable PTX from another compiler, as from `nvcc -rdc=true -ptx`. It defines functions that kernels
    /// declare with `#[link_name = "cuda::NAME"]`, and is linked with each image that has those when that is loaded.
    pub fn link_ptx(self, text: &str) -> Result<()> {
        if text.contains('\0') {
            return Err(Error::Load(
                "the text is not PTX: it holds a NUL".to_owned(),
            ));
        }
        self.link(ForeignCode::Ptx(text.to_owned()))
    }

    /// The same with a relocatable cubin for this GPU, as from `nvcc -rdc=true -cubin`.
    pub fn link_cubin(self, bytes: &[u8]) -> Result<()> {
        self.link(ForeignCode::Cubin(bytes.to_vec()))
    }

    fn link(self, code: ForeignCode) -> Result<()> {
        if !self.is_gpu() {
            return Err(Error::Load(launcher::Error::PtxOnCpu.to_string()));
        }
        let mut foreign = lock(&self.0.foreign);
        if !foreign.contains(&code) {
            foreign.push(code);
        }
        Ok(())
    }

    pub(super) fn check(self) -> Result<()> {
        self.0
            .lost
            .get()
            .map_or(Ok(()), |cause| Err(Error::DeviceLost(cause.clone())))
    }

    pub(super) fn lose(self, cause: impl ToString) -> Error {
        Error::DeviceLost(
            self.0
                .lost
                .get_or_init(|| super::error::reword(cause))
                .clone(),
        )
    }

    pub(super) fn refused(self, refusal: Refusal) -> Error {
        match refusal {
            Refusal::Full => Error::Device(
                "the device has no memory left for this work; drop some buffers".to_owned(),
            ),
            Refusal::Invalid(reason) => {
                Error::Device(format!("the device refused the work: {reason}"))
            }
            Refusal::Lost(failure) => self.lose(failure),
        }
    }

    /// Runs some work on a queue of its own, and waits for it.
    pub(super) fn run_now(self, work: impl FnOnce(&Queue) -> Result<(), Refusal>) -> Result<()> {
        self.check()?;
        let stream: Stream = self.0.standby.lend_or_make(self)?;
        let queue: &Queue = &stream.timeline.queue;
        let started = work(queue);
        let mut backoff = Backoff::new();
        while !queue
            .has_reached(None)
            .map_err(|failure| self.lose(failure))?
        {
            backoff.pause();
        }
        started.map_err(|refusal| self.refused(refusal))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.info.id)
    }
}

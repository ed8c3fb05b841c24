//! A GPU's primary context, which other CUDA libraries in the process share.

use super::driver::{self, GpuInfo, check, get};
use super::sys::{self, CUlimit, CUresult};
use crate::{Error, Size, choice};

const OLDEST_GPU: u32 = 70;

/// Each lane's hardware stack. The driver reserves it for every lane that could be resident: 2.8 GiB
/// on an H100.
const HARDWARE_STACK_BYTES: usize = 11 << 10;

/// The part of it that may fill before frames move to the heap. The rest is for a kernel's own frame
/// and for the calls that the linker leaves unchecked.
pub(super) const CALL_STACK_BYTES: u32 = 5 << 10;

pub struct Context {
    pub info: GpuInfo,
    pub(super) device: sys::CUdevice,
    raw: sys::CUcontext,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub(crate) fn open(number: Option<u32>) -> Result<Self, Error> {
        let mut gpus = driver::gpus()?;
        let count = gpus.len() as u32;
        let asked =
            number.unwrap_or_else(|| choice::gpu_for_rank(count, |name| std::env::var(name).ok()));
        if asked >= count {
            return Err(Error::NoSuchGpu { asked, count });
        }
        let info = gpus.swap_remove(asked as usize);
        if info.capability < OLDEST_GPU {
            return Err(Error::GpuTooOld {
                name: info.name,
                capability: info.capability,
            });
        }
        // SAFETY: the driver is initialised and the number is in range.
        let context = unsafe {
            let device = get("open the GPU", |device| {
                sys::cuDeviceGet(device, asked as i32)
            })?;
            Self {
                info,
                device,
                raw: get("open the GPU", |raw| {
                    sys::cuDevicePrimaryCtxRetain(raw, device)
                })?,
            }
        };
        context.bind();
        Ok(context)
    }

    /// Makes this the calling thread's context. If that fails, so does the call that needed it.
    pub(crate) fn bind(&self) {
        // SAFETY: the context is retained.
        unsafe { sys::cuCtxSetCurrent(self.raw) };
    }

    pub(super) fn reserve_stacks(&self, extra_bytes: usize) -> Result<(), Error> {
        const ACTION: &str = "reserve the call stacks";
        let needed = HARDWARE_STACK_BYTES + extra_bytes;
        self.bind();
        // SAFETY: the context is current.
        unsafe {
            if get(ACTION, |bytes| {
                sys::cuCtxGetLimit(bytes, CUlimit::CU_LIMIT_STACK_SIZE)
            })? >= needed
            {
                return Ok(());
            }
            match sys::cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, needed) {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                    let lanes = u64::from(self.info.multiprocessors)
                        * u64::from(self.info.threads_per_multiprocessor);
                    let what = format!("{} of call stacks", Size(lanes * needed as u64));
                    Err(Error::GpuFull {
                        what,
                        option: "their --heap-size",
                    })
                }
                result => check(result, ACTION),
            }
        }
    }

    pub(super) fn free_memory(&self) -> Result<u64, Error> {
        self.bind();
        // SAFETY: the context is current.
        get("measure free memory", |free| unsafe {
            sys::cuMemGetInfo_v2(free, &mut 0)
        })
        .map(|free| free as u64)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this releases the one reference that `open` took.
        unsafe { sys::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

//! Finding the driver and its GPUs, and reading its errors.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use super::sys::{self, CUdevice_attribute as Attribute, CUresult};
use crate::{Error, Failure};

/// The first to read PTX 8.3.
const OLDEST_DRIVER: c_int = 12_030;

pub(super) fn initialise() -> Result<(), Error> {
    let mut version: c_int = 0;
    // SAFETY: the pointer is valid.
    match unsafe { sys::cuDriverGetVersion(&mut version) } {
        CUresult::CUDA_SUCCESS => {}
        // Build machines have the CUDA toolkit's stub and nothing behind it.
        CUresult::CUDA_ERROR_STUB_LIBRARY if Path::new("/dev/nvidiactl").exists() => {
            return Err(Error::StubDriver);
        }
        _ => return Err(Error::NoDriver),
    }
    if version < OLDEST_DRIVER {
        return Err(Error::DriverTooOld { version });
    }
    // SAFETY: the driver is present.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_ERROR_NO_DEVICE => Err(Error::NoGpu),
        CUresult::CUDA_ERROR_STUB_LIBRARY => Err(Error::NoDriver),
        result => check(result, "start"),
    }
}

/// The major number of the newest CUDA that the driver supports. The driver is initialised.
pub(super) fn cuda_major() -> Result<u32, Error> {
    // SAFETY: the driver is present.
    let version = get("name its version", |version| unsafe {
        sys::cuDriverGetVersion(version)
    })?;
    Ok(version as u32 / 1000)
}

pub(crate) fn describe(result: CUresult) -> String {
    let mut text: *const c_char = ptr::null();
    // SAFETY: the driver returns a static string, or leaves the pointer null.
    unsafe {
        sys::cuGetErrorString(result, &mut text);
        if text.is_null() {
            format!("error {}", result.0)
        } else {
            CStr::from_ptr(text).to_string_lossy().into_owned()
        }
    }
}

pub(super) fn check(result: CUresult, action: &'static str) -> Result<(), Error> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::GpuFull {
            what: format!("the resources to {action}"),
            option: "--heap-size",
        }),
        _ => Err(Error::Driver {
            action,
            reason: describe(result),
        }),
    }
}

/// Calls a function that returns its value through a pointer.
pub(super) fn get<T>(
    action: &'static str,
    call: impl FnOnce(*mut T) -> CUresult,
) -> Result<T, Error> {
    let mut value = std::mem::MaybeUninit::<T>::zeroed();
    check(call(value.as_mut_ptr()), action)?;
    // SAFETY: the driver wrote the value, and every type used here is also valid as zero.
    Ok(unsafe { value.assume_init() })
}

/// A value as the driver takes it.
pub(super) fn pointer<T>(value: &T) -> *const c_void {
    ptr::from_ref(value).cast()
}

/// Asks whether some work has ended. The driver refuses to say while another library captures a stream, unless
/// the thread asks to be exempt. The work of the captured stream itself counts as unfinished.
pub(super) fn query(ask: impl Fn() -> CUresult) -> CUresult {
    let mut result: CUresult = ask();
    if result.is_about_capture() {
        let mut mode = sys::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the second call gives the thread its mode back.
        unsafe {
            sys::cuThreadExchangeStreamCaptureMode(&mut mode);
            result = ask();
            sys::cuThreadExchangeStreamCaptureMode(&mut mode);
        }
    }
    match result.is_about_capture() {
        true => CUresult::CUDA_ERROR_NOT_READY,
        false => result,
    }
}

/// The failure that an error from a running context stands for.
pub(crate) fn failure(result: CUresult) -> Failure {
    match result {
        CUresult::CUDA_ERROR_LAUNCH_TIMEOUT => Failure::Watchdog,
        CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
        | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS
        | CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUresult::CUDA_ERROR_INVALID_PC
        | CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR => Failure::InvalidAddress(describe(result)),
        CUresult::CUDA_ERROR_LAUNCH_FAILED
        | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUresult::CUDA_ERROR_ASSERT => Failure::Trap(describe(result)),
        _ => Failure::Lost(describe(result)),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GpuInfo {
    pub number: u32,
    pub name: String,
    /// As in `sm_90`.
    pub capability: u32,
    pub memory_bytes: u64,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    /// The most shared memory that a block may have.
    pub shared_bytes: u32,
    /// Whether a display's watchdog kills kernels that run for seconds.
    pub has_watchdog: bool,
}

/// Every GPU that the driver offers: at least one.
pub fn gpus() -> Result<Vec<GpuInfo>, Error> {
    initialise()?;
    // SAFETY: the driver is initialised.
    match get("count the GPUs", |count| unsafe {
        sys::cuDeviceGetCount(count)
    })? {
        0 => Err(Error::NoGpu),
        count => (0..count).map(inspect).collect(),
    }
}

fn inspect(number: c_int) -> Result<GpuInfo, Error> {
    const ACTION: &str = "describe the GPU";
    // SAFETY: the number is in range, and each pointer is valid for what is written to it.
    unsafe {
        let device = get(ACTION, |device| sys::cuDeviceGet(device, number))?;
        let attribute = |which: Attribute| {
            get(ACTION, |value| {
                sys::cuDeviceGetAttribute(value, which, device)
            })
            .map(|value| value as u32)
        };
        let name: [u8; 128] = get(ACTION, |name: *mut [u8; 128]| {
            sys::cuDeviceGetName(name.cast(), 127, device)
        })?;
        Ok(GpuInfo {
            number: number as u32,
            name: CStr::from_bytes_until_nul(&name)
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            capability: attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
                + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            memory_bytes: get(ACTION, |bytes| sys::cuDeviceTotalMem_v2(bytes, device))? as u64,
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: attribute(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
            )?,
            shared_bytes: attribute(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            has_watchdog: attribute(Attribute::CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
        })
    }
}

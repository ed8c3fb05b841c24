//! The part of the driver's API that the launcher calls, under the names in `cuda.h`.
//!
//! A host program links this crate, and cargo joins the features that its crates ask of a dependency.
//! cudarc's features for CUDA's version and for linking exclude each other, so using its bindings here
//! would take those choices from the program.
#![allow(non_camel_case_types, non_snake_case, reason = "they are CUDA's names")]
#![allow(
    clippy::enum_variant_names,
    clippy::too_many_arguments,
    reason = "it is CUDA's API"
)]

use std::ffi::{c_char, c_int, c_uchar, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

pub type CUarray = *mut c_void;
pub type CUdevice = c_int;
pub type CUdeviceptr = u64;
pub type CUcontext = *mut c_void;
pub type CUevent = *mut c_void;
pub type CUfunction = *mut c_void;
pub type CUgraph = *mut c_void;
pub type CUgraphExec = *mut c_void;
pub type CUlinkState = *mut c_void;
pub type CUmodule = *mut c_void;
pub type CUstream = *mut c_void;

/// Not an enum, as a newer driver may return any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct CUresult(pub c_uint);

impl CUresult {
    pub const CUDA_SUCCESS: Self = Self(0);
    pub const CUDA_ERROR_INVALID_VALUE: Self = Self(1);
    pub const CUDA_ERROR_OUT_OF_MEMORY: Self = Self(2);
    pub const CUDA_ERROR_STUB_LIBRARY: Self = Self(34);
    pub const CUDA_ERROR_NO_DEVICE: Self = Self(100);
    pub const CUDA_ERROR_INVALID_HANDLE: Self = Self(400);
    pub const CUDA_ERROR_NOT_FOUND: Self = Self(500);
    pub const CUDA_ERROR_NOT_READY: Self = Self(600);
    pub const CUDA_ERROR_ILLEGAL_ADDRESS: Self = Self(700);
    pub const CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: Self = Self(701);
    pub const CUDA_ERROR_LAUNCH_TIMEOUT: Self = Self(702);
    pub const CUDA_ERROR_ASSERT: Self = Self(710);
    pub const CUDA_ERROR_HARDWARE_STACK_ERROR: Self = Self(714);
    pub const CUDA_ERROR_ILLEGAL_INSTRUCTION: Self = Self(715);
    pub const CUDA_ERROR_MISALIGNED_ADDRESS: Self = Self(716);
    pub const CUDA_ERROR_INVALID_ADDRESS_SPACE: Self = Self(717);
    pub const CUDA_ERROR_INVALID_PC: Self = Self(718);
    pub const CUDA_ERROR_LAUNCH_FAILED: Self = Self(719);

    /// Whether the call was refused because some stream is being captured into a graph.
    pub fn is_about_capture(self) -> bool {
        (900..=908).contains(&self.0)
    }

    pub fn result(self) -> Result<(), Self> {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            error => Err(error),
        }
    }
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUdevice_attribute {
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUevent_flags {
    CU_EVENT_DEFAULT = 0,
    CU_EVENT_DISABLE_TIMING = 2,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUfunction_attribute {
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUjit_option {
    CU_JIT_MAX_REGISTERS = 0,
    CU_JIT_ERROR_LOG_BUFFER = 5,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    CU_JIT_TARGET = 9,
    CU_JIT_GENERATE_LINE_INFO = 13,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUjitInputType {
    CU_JIT_INPUT_CUBIN = 0,
    CU_JIT_INPUT_PTX = 1,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUlimit {
    CU_LIMIT_STACK_SIZE = 0,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum CUstream_flags {
    CU_STREAM_NON_BLOCKING = 1,
}

pub const CU_MEMHOSTREGISTER_DEVICEMAP: c_uint = 2;
pub const CU_STREAM_CAPTURE_MODE_RELAXED: c_uint = 2;

// SAFETY: loading the driver runs only its own initialisers.
static DRIVER: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.ok());

/// Each is looked up at its first call, and gives `CUDA_ERROR_NOT_FOUND` if no driver has it.
macro_rules! functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        pub unsafe fn $name($($parameter: $type),*) -> CUresult {
            type Function = unsafe extern "C" fn($($type),*) -> CUresult;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: it has this signature, and the driver stays loaded.
                unsafe { DRIVER.as_ref()?.get(stringify!($name)) }.ok().map(|symbol| *symbol)
            });
            match *FUNCTION {
                // SAFETY: the caller keeps to the function's conditions.
                Some(function) => unsafe { function($($parameter),*) },
                None => CUresult::CUDA_ERROR_NOT_FOUND,
            }
        }
    )*};
}

functions! {
    fn cuArray3DCreate_v2(p_handle: *mut CUarray, p_allocate_array: *const c_void);
    fn cuArrayDestroy(h_array: CUarray);
    fn cuCtxGetLimit(pvalue: *mut usize, limit: CUlimit);
    fn cuCtxSetCurrent(ctx: CUcontext);
    fn cuCtxSetLimit(limit: CUlimit, value: usize);
    fn cuCtxSynchronize();
    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    fn cuDeviceGetAttribute(pi: *mut c_int, attrib: CUdevice_attribute, dev: CUdevice);
    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGetName(name: *mut c_char, len: c_int, dev: CUdevice);
    fn cuDevicePrimaryCtxRelease_v2(dev: CUdevice);
    fn cuDevicePrimaryCtxRetain(pctx: *mut CUcontext, dev: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, dev: CUdevice);
    fn cuDriverGetVersion(driver_version: *mut c_int);
    fn cuEventCreate(ph_event: *mut CUevent, flags: c_uint);
    fn cuEventDestroy_v2(h_event: CUevent);
    fn cuEventElapsedTime(p_milliseconds: *mut f32, h_start: CUevent, h_end: CUevent);
    fn cuEventQuery(h_event: CUevent);
    fn cuEventRecord(h_event: CUevent, h_stream: CUstream);
    fn cuFuncGetAttribute(pi: *mut c_int, attrib: CUfunction_attribute, hfunc: CUfunction);
    fn cuFuncSetAttribute(hfunc: CUfunction, attrib: CUfunction_attribute, value: c_int);
    fn cuGetErrorString(error: CUresult, p_str: *mut *const c_char);
    fn cuGraphDestroy(h_graph: CUgraph);
    fn cuGraphExecDestroy(h_graph_exec: CUgraphExec);
    fn cuGraphInstantiateWithFlags(ph_graph_exec: *mut CUgraphExec, h_graph: CUgraph, flags: u64);
    fn cuGraphLaunch(h_graph_exec: CUgraphExec, h_stream: CUstream);
    fn cuGraphUpload(h_graph_exec: CUgraphExec, h_stream: CUstream);
    fn cuInit(flags: c_uint);
    fn cuLaunchKernel(
        f: CUfunction, grid_dim_x: c_uint, grid_dim_y: c_uint, grid_dim_z: c_uint,
        block_dim_x: c_uint, block_dim_y: c_uint, block_dim_z: c_uint, shared_mem_bytes: c_uint,
        h_stream: CUstream, kernel_params: *mut *mut c_void, extra: *mut *mut c_void
    );
    fn cuLinkAddData_v2(
        state: CUlinkState, type_: CUjitInputType, data: *mut c_void, size: usize,
        name: *const c_char, num_options: c_uint, options: *mut CUjit_option,
        option_values: *mut *mut c_void
    );
    fn cuLinkComplete(state: CUlinkState, cubin_out: *mut *mut c_void, size_out: *mut usize);
    fn cuLinkCreate_v2(
        num_options: c_uint, options: *mut CUjit_option, option_values: *mut *mut c_void,
        state_out: *mut CUlinkState
    );
    fn cuLinkDestroy(state: CUlinkState);
    fn cuMemAllocAsync(dptr: *mut CUdeviceptr, bytesize: usize, h_stream: CUstream);
    fn cuMemAlloc_v2(dptr: *mut CUdeviceptr, bytesize: usize);
    fn cuMemFreeAsync(dptr: CUdeviceptr, h_stream: CUstream);
    fn cuMemFree_v2(dptr: CUdeviceptr);
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemHostGetDevicePointer_v2(pdptr: *mut CUdeviceptr, p: *mut c_void, flags: c_uint);
    fn cuMemHostRegister_v2(p: *mut c_void, bytesize: usize, flags: c_uint);
    fn cuMemHostUnregister(p: *mut c_void);
    fn cuMemcpy3DAsync_v2(p_copy: *const c_void, h_stream: CUstream);
    fn cuMemcpyAsync(dst: CUdeviceptr, src: CUdeviceptr, byte_count: usize, h_stream: CUstream);
    fn cuMemcpyDtoHAsync_v2(
        dst_host: *mut c_void, src_device: CUdeviceptr, byte_count: usize, h_stream: CUstream
    );
    fn cuMemcpyDtoH_v2(dst_host: *mut c_void, src_device: CUdeviceptr, byte_count: usize);
    fn cuMemcpyHtoDAsync_v2(
        dst_device: CUdeviceptr, src_host: *const c_void, byte_count: usize, h_stream: CUstream
    );
    fn cuMemcpyHtoD_v2(dst_device: CUdeviceptr, src_host: *const c_void, byte_count: usize);
    fn cuMemsetD8Async(dst_device: CUdeviceptr, uc: c_uchar, n: usize, h_stream: CUstream);
    fn cuModuleGetFunction(hfunc: *mut CUfunction, hmod: CUmodule, name: *const c_char);
    fn cuModuleGetGlobal_v2(
        dptr: *mut CUdeviceptr, bytes: *mut usize, hmod: CUmodule, name: *const c_char
    );
    fn cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    fn cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void, num_options: c_uint,
        options: *mut CUjit_option, option_values: *mut *mut c_void
    );
    fn cuModuleUnload(hmod: CUmodule);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        num_blocks: *mut c_int, func: CUfunction, block_size: c_int, dynamic_smem_size: usize
    );
    fn cuStreamBeginCapture_v2(h_stream: CUstream, mode: c_uint);
    fn cuStreamCreate(ph_stream: *mut CUstream, flags: c_uint);
    fn cuStreamDestroy_v2(h_stream: CUstream);
    fn cuStreamEndCapture(h_stream: CUstream, ph_graph: *mut CUgraph);
    fn cuStreamIsCapturing(h_stream: CUstream, capture_status: *mut c_uint);
    fn cuStreamQuery(h_stream: CUstream);
    fn cuStreamSynchronize(h_stream: CUstream);
    fn cuStreamWaitEvent(h_stream: CUstream, h_event: CUevent, flags: c_uint);
    fn cuSurfObjectCreate(p_surf_object: *mut u64, p_res_desc: *const c_void);
    fn cuSurfObjectDestroy(surf_object: u64);
    fn cuTensorMapEncodeTiled(
        tensor_map: *mut c_void, tensor_data_type: c_uint, tensor_rank: c_uint, global_address: CUdeviceptr,
        global_dim: *const c_void, global_strides: *const c_void, box_dim: *const c_void,
        element_strides: *const c_void, interleave: c_uint, swizzle: c_uint, l2_promotion: c_uint, oob_fill: c_uint
    );
    fn cuTexObjectCreate(
        p_tex_object: *mut u64, p_res_desc: *const c_void, p_tex_desc: *const c_void,
        p_res_view_desc: *const c_void
    );
    fn cuTexObjectDestroy(tex_object: u64);
    fn cuThreadExchangeStreamCaptureMode(mode: *mut c_uint);
}

//! A stand-in for the NVIDIA driver that runs nothing. `MOCK_DRIVER` names what is wrong with it.
//! With `--cfg stub` it stands in for the CUDA toolkit's stub.
#![allow(non_snake_case)]

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

const OUT_OF_MEMORY: i32 = 2;
const STUB_LIBRARY: i32 = 34;
const NO_DEVICE: i32 = 100;
const NO_BINARY_FOR_GPU: i32 = 209;
const LAUNCH_TIMEOUT: i32 = 702;

static LAUNCHES: AtomicU32 = AtomicU32::new(0);
static LOADS: AtomicU32 = AtomicU32::new(0);

fn is(fault: &str) -> bool {
    std::env::var("MOCK_DRIVER").is_ok_and(|value| value == fault)
}

fn put<T>(place: &mut T, value: T) -> i32 {
    *place = value;
    0
}

macro_rules! export {
    ($(fn $name:ident($($parameter:tt)*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter)*) -> i32 { if cfg!(stub) { STUB_LIBRARY } else { $body } }
    )*};
    ($($name:ident)*) => { export!($(fn $name() { 0 })*); };
}

export! {
    fn cuDriverGetVersion(version: &mut i32) { put(version, if is("old driver") { 11_080 } else if is("cuda 12") { 12_040 } else { 13_000 }) }
    fn cuInit() { if is("no gpu") { NO_DEVICE } else { 0 } }
    fn cuDeviceGetCount(count: &mut i32) { put(count, 2) }
    fn cuDeviceGet(device: &mut i32, number: i32) { put(device, number) }
    fn cuDeviceGetName(name: &mut [u8; 6], _length: i32, device: i32) { put(name, *[b"Mock0\0", b"Mock1\0"][device as usize]) }
    fn cuDeviceGetAttribute(value: &mut i32, which: i32) {
        put(value, match which { 75 if is("old gpu") => 6, 75 => 8, 76 => 1, 16 => 4, 39 => 1024, _ => 0 })
    }
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut i32) { put(blocks, 16) }
    fn cuMemGetInfo_v2(free: &mut usize) { put(free, 1 << 30) }
    fn cuCtxSetLimit() { if is("no room for stacks") { OUT_OF_MEMORY } else { 0 } }
    fn cuMemAlloc_v2() { if is("no room for the heap") { OUT_OF_MEMORY } else { 0 } }
    fn cuLinkComplete() { if is("slow") { std::thread::sleep(std::time::Duration::from_millis(2500)) } 0 }
    // SAFETY: none is meant. It is a crash.
    fn cuLinkCreate_v2() { if is("crashes") { unsafe { std::ptr::dangling_mut::<u8>().write_volatile(0) } } 0 }
    fn cuModuleLoadData() { if is("refuses code") && LOADS.fetch_add(1, SeqCst) == 0 { NO_BINARY_FOR_GPU } else { 0 } }
    fn cuLaunchKernel() { LAUNCHES.fetch_add(1, SeqCst); 0 }
    // The first launch starts the runtime, and the second is `main`.
    fn cuStreamQuery() { if LAUNCHES.load(SeqCst) > 1 { LAUNCH_TIMEOUT } else { 0 } }
}

export! {
    cuGetErrorString cuDeviceTotalMem_v2 cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 cuCtxSetCurrent
    cuCtxGetLimit cuCtxSynchronize cuMemFree_v2 cuMemHostRegister_v2 cuMemHostUnregister cuMemHostGetDevicePointer_v2
    cuMemcpyHtoD_v2 cuMemsetD8Async cuStreamCreate cuStreamDestroy_v2 cuStreamSynchronize
    cuLinkAddData_v2 cuLinkDestroy cuModuleUnload cuModuleGetFunction
    cuModuleGetGlobal_v2 cuFuncGetAttribute cuFuncSetAttribute
}

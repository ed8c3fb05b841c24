//! Assembling an image's parts on every core, and linking them into one module.

use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice, thread};

use cudarc::driver::sys::{self, CUjit_option as JitOption, CUresult};
use gpustd_image::Image;

use super::Context;
use super::driver::{check, describe, get};
use super::{frames, registers};
use crate::Error;

/// A loaded kernel. It is valid while its module lives.
#[derive(Clone, Copy)]
pub(crate) struct Function(pub sys::CUfunction);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    /// The registers of each lane. The context is current.
    pub fn registers(self) -> Result<u32, Error> {
        self.attribute(sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)
    }

    /// The bytes of each lane's frame, spilled registers included. The context is current.
    pub(super) fn frame_bytes(self) -> Result<u32, Error> {
        self.attribute(sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
    }

    fn attribute(self, which: sys::CUfunction_attribute) -> Result<u32, Error> {
        // SAFETY: the function is loaded.
        get("inspect a kernel", |count| unsafe {
            sys::cuFuncGetAttribute(count, which, self.0)
        })
        .map(|count| count as u32)
    }

    /// The blocks of `lanes` that one multiprocessor holds at once. The context is current.
    pub fn resident_blocks(self, lanes: u32) -> Result<u32, Error> {
        // SAFETY: the function is loaded.
        let blocks = get("measure occupancy", |blocks| unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, self.0, lanes as i32, 0)
        });
        blocks.map(|blocks| blocks as u32)
    }
}

pub(crate) struct Module {
    raw: sys::CUmodule,
    /// See [`frames::excess`].
    pub(super) excess: u32,
    context: Arc<Context>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

/// The registers of each of the image's kernels on this GPU.
pub fn kernel_registers(context: &Arc<Context>, image: &Image) -> Result<Vec<u32>, Error> {
    let module = Module::load(context, image)?;
    image
        .manifest
        .kernels
        .iter()
        .map(|kernel| module.function(&kernel.symbol)?.registers())
        .collect()
}

fn c_name(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

impl Module {
    pub fn load(context: &Arc<Context>, image: &Image) -> Result<Self, Error> {
        registers::fit(&image.manifest, |limits| Self::link(context, image, limits))
    }

    /// `limits` has the most registers of each part.
    fn link(context: &Arc<Context>, image: &Image, limits: &[Option<u32>]) -> Result<Self, Error> {
        context.bind();
        let linker = Linker::new()?;
        // The longest first, so that no core is left with one at the end.
        let mut order: Vec<usize> = (0..image.ptx.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(image.ptx[index].len()));
        let next = AtomicUsize::new(0);
        let assemble = || -> Result<(), Error> {
            context.bind();
            while let Some(&index) = order.get(next.fetch_add(1, Relaxed)) {
                linker.add(&image.ptx[index], limits[index])?;
            }
            Ok(())
        };
        let cores = thread::available_parallelism()
            .map_or(1, usize::from)
            .min(order.len());
        thread::scope(|scope| {
            let helpers: Vec<_> = (1..cores)
                .filter_map(|_| {
                    thread::Builder::new()
                        .stack_size(16 << 20)
                        .spawn_scoped(scope, assemble)
                        .ok()
                })
                .collect();
            assemble().and(
                helpers
                    .into_iter()
                    .try_for_each(|helper| helper.join().expect("assembling does not panic")),
            )
        })?;
        let (mut cubin, mut bytes): (*mut c_void, usize) = (ptr::null_mut(), 0);
        // SAFETY: the cubin belongs to the linker, which outlives the load.
        unsafe {
            linker.check(sys::cuLinkComplete(linker.raw, &mut cubin, &mut bytes))?;
            Ok(Self {
                raw: get("load the program", |raw| sys::cuModuleLoadData(raw, cubin))?,
                excess: if cubin.is_null() {
                    0
                } else {
                    frames::excess(slice::from_raw_parts(cubin.cast(), bytes))
                },
                context: Arc::clone(context),
            })
        }
    }

    /// Assembles PTX that needs no linking.
    pub fn from_ptx(context: &Arc<Context>, text: &str) -> Result<Self, Error> {
        context.bind();
        let mut log = [0_u8; 4096];
        let mut options = [
            JitOption::CU_JIT_ERROR_LOG_BUFFER,
            JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values: [*mut c_void; 2] = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(log.len() - 1),
        ];
        let (mut raw, text) = (ptr::null_mut(), c_name(text));
        // SAFETY: the text ends in a NUL, and there are two options, whose log outlives the call.
        let result = unsafe {
            sys::cuModuleLoadDataEx(
                &mut raw,
                text.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        check_assembly(result, &log)?;
        Ok(Self {
            raw,
            excess: 0,
            context: Arc::clone(context),
        })
    }

    /// Also loads the function, which the driver would otherwise do at its first launch.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        self.context.bind();
        // SAFETY: the module is loaded.
        get("find a kernel", |raw| unsafe {
            sys::cuModuleGetFunction(raw, self.raw, c_name(name).as_ptr())
        })
        .map(Function)
    }

    /// Overwrites a global of the same size as `value`, before any kernel has started.
    pub fn write_global<T>(&self, name: &str, value: &T) -> Result<(), Error> {
        const ACTION: &str = "configure the runtime";
        let mut bytes: usize = 0;
        self.context.bind();
        // SAFETY: the module is loaded, and the copy is within both the value and the global.
        unsafe {
            let address = get(ACTION, |address| {
                sys::cuModuleGetGlobal_v2(address, &mut bytes, self.raw, c_name(name).as_ptr())
            })?;
            check(
                sys::cuMemcpyHtoD_v2(
                    address,
                    ptr::from_ref(value).cast(),
                    bytes.min(size_of::<T>()),
                ),
                ACTION,
            )?;
            check(sys::cuStreamSynchronize(ptr::null_mut()), ACTION)
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.context.bind();
        // SAFETY: the module is ours.
        unsafe { sys::cuModuleUnload(self.raw) };
    }
}

/// The driver keeps the addresses of the options and of the log, so both are boxed.
struct Linker {
    raw: sys::CUlinkState,
    log: Box<[u8; 4096]>,
    _options: Box<([JitOption; 2], [*mut c_void; 2])>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Sync for Linker {}

impl Linker {
    fn new() -> Result<Self, Error> {
        let mut log = Box::new([0; 4096]);
        let mut options = Box::new((
            [
                JitOption::CU_JIT_ERROR_LOG_BUFFER,
                JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
            ],
            [
                log.as_mut_ptr().cast(),
                ptr::without_provenance_mut(log.len() - 1),
            ],
        ));
        // SAFETY: the options and the log live as long as the state.
        let raw = get("start its linker", |raw| unsafe {
            sys::cuLinkCreate_v2(2, options.0.as_mut_ptr(), options.1.as_mut_ptr(), raw)
        })?;
        Ok(Self {
            raw,
            log,
            _options: options,
        })
    }

    fn add(&self, ptx: &str, max_registers: Option<u32>) -> Result<(), Error> {
        let (text, has_lines) = (c_name(ptx), ptx.contains("\n\t.file\t"));
        let (mut options, mut values): (Vec<JitOption>, Vec<*mut c_void>) = [
            (JitOption::CU_JIT_MAX_REGISTERS, max_registers),
            (JitOption::CU_JIT_GENERATE_LINE_INFO, has_lines.then_some(1)),
        ]
        .into_iter()
        .filter_map(|(option, value)| Some((option, ptr::without_provenance_mut(value? as usize))))
        .unzip();
        let (kind, bytes) = (
            sys::CUjitInputType::CU_JIT_INPUT_PTX,
            text.as_bytes_with_nul(),
        );
        // SAFETY: the driver only reads the text, and each option has its value.
        self.check(unsafe {
            sys::cuLinkAddData_v2(
                self.raw,
                kind,
                bytes.as_ptr().cast_mut().cast(),
                bytes.len(),
                c"part".as_ptr(),
                options.len() as u32,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        })
    }

    fn check(&self, result: CUresult) -> Result<(), Error> {
        check_assembly(result, &*self.log)
    }
}

fn check_assembly(result: CUresult, log: &[u8]) -> Result<(), Error> {
    if result == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let log = CStr::from_bytes_until_nul(log)
        .unwrap_or_default()
        .to_string_lossy();
    Err(Error::Assembly {
        log: format!("{}\n{}", describe(result), log.trim_end()),
    })
}

impl Drop for Linker {
    fn drop(&mut self) {
        // SAFETY: the state is ours.
        unsafe { sys::cuLinkDestroy(self.raw) };
    }
}

//! Having the driver assemble an image's parts on every core, and link them into one module.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice, thread};

use gpustd_image::{Manifest, Selection, Target, Usage};

use super::Context;
use super::driver::get;
use super::module::{Module, c_name, check_assembly};
use super::sys::{self, CUjit_option as JitOption, CUjitInputType, CUresult};
use crate::{Error, ForeignCode};

/// What `CUjit_target` adds to a kind of GPU for code that runs on no other.
const EXACT_TARGET: usize = 0x10000;

pub(super) fn assemble(
    context: &Arc<Context>,
    manifest: &Manifest,
    code: &Selection<'_>,
    foreign: &[ForeignCode],
) -> Result<Module, Error> {
    if !foreign.is_empty() {
        // A kernel cannot have fewer registers than a function that it calls, so none is fitted.
        let limits: Vec<Option<u32>> = manifest
            .parts
            .iter()
            .map(|part| part.max_registers)
            .collect();
        let with_std = manifest.kernels.iter().find(|kernel| kernel.needs_context);
        let limit: Option<u32> = with_std.and_then(|kernel| limits[kernel.part as usize]);
        return link(context, code, &limits, (foreign, limit));
    }
    manifest.fit_registers(
        |limits| link(context, code, limits, (&[], None)),
        |module, kernel| {
            let function = module.function(&kernel.symbol)?;
            Ok(Usage {
                registers: function.registers()?,
                frame_bytes: function.frame_bytes()?,
            })
        },
    )
}

/// `limits` has the most registers of each part, and `limit` those of foreign PTX.
fn link(
    context: &Arc<Context>,
    code: &Selection<'_>,
    limits: &[Option<u32>],
    (foreign, limit): (&[ForeignCode], Option<u32>),
) -> Result<Module, Error> {
    context.bind();
    let linker = Linker::new(code.target)?;
    for code in foreign {
        match code {
            ForeignCode::Ptx(text) => linker.add(text, limit),
            ForeignCode::Cubin(bytes) => {
                linker.add_data(CUjitInputType::CU_JIT_INPUT_CUBIN, bytes, &[])
            }
        }?;
    }
    // The longest first, so that no core is left with one at the end.
    let mut order: Vec<usize> = (0..code.ptx.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(code.ptx[index].len()));
    let next = AtomicUsize::new(0);
    let assemble = || -> Result<(), Error> {
        context.bind();
        while let Some(&index) = order.get(next.fetch_add(1, Relaxed)) {
            linker.add(code.ptx[index], limits[index])?;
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
        let cubin = if cubin.is_null() {
            &[]
        } else {
            slice::from_raw_parts(cubin.cast(), bytes)
        };
        Module::from_cubin(context, cubin)
    }
}

/// The driver keeps the addresses of the options and of the log, so both are boxed.
struct Linker {
    raw: sys::CUlinkState,
    log: Box<[u8; 4096]>,
    _options: Box<([JitOption; 3], [*mut c_void; 3])>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Sync for Linker {}

impl Linker {
    fn new(target: Target) -> Result<Self, Error> {
        let mut log = Box::new([0; 4096]);
        let mut options = Box::new((
            [
                JitOption::CU_JIT_ERROR_LOG_BUFFER,
                JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                JitOption::CU_JIT_TARGET,
            ],
            [
                log.as_mut_ptr().cast(),
                ptr::without_provenance_mut(log.len() - 1),
                ptr::without_provenance_mut(EXACT_TARGET + target.arch.0 as usize),
            ],
        ));
        // Without the last, the driver assembles for its GPU's usual target.
        let count: u32 = if target.is_exact { 3 } else { 2 };
        // SAFETY: the options and the log live as long as the state.
        let raw = get("start its linker", |raw| unsafe {
            sys::cuLinkCreate_v2(count, options.0.as_mut_ptr(), options.1.as_mut_ptr(), raw)
        })?;
        Ok(Self {
            raw,
            log,
            _options: options,
        })
    }

    fn add(&self, ptx: &str, max_registers: Option<u32>) -> Result<(), Error> {
        let (text, has_lines) = (c_name(ptx), ptx.contains("\n\t.file\t"));
        let options = [
            (JitOption::CU_JIT_MAX_REGISTERS, max_registers),
            (JitOption::CU_JIT_GENERATE_LINE_INFO, has_lines.then_some(1)),
        ];
        self.add_data(
            CUjitInputType::CU_JIT_INPUT_PTX,
            text.as_bytes_with_nul(),
            &options,
        )
    }

    fn add_data(
        &self,
        kind: CUjitInputType,
        bytes: &[u8],
        options: &[(JitOption, Option<u32>)],
    ) -> Result<(), Error> {
        let (mut options, mut values): (Vec<JitOption>, Vec<*mut c_void>) = options
            .iter()
            .filter_map(|&(option, value)| {
                Some((option, ptr::without_provenance_mut(value? as usize)))
            })
            .unzip();
        // SAFETY: the driver only reads the bytes, and each option has its value.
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

impl Drop for Linker {
    fn drop(&mut self) {
        // SAFETY: the state is ours.
        unsafe { sys::cuLinkDestroy(self.raw) };
    }
}

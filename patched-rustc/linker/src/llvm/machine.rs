//! Code generators.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;
use std::sync::Once;

use llvm_sys::core::LLVMSetTarget;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;

use super::module::take_buffer;
use super::{Module, take_message};

/// The oldest GPU and PTX version that images run on.
const GPU: (&CStr, &CStr, &CStr) = (c"nvptx64-nvidia-cuda", c"sm_70", c"+ptx83");

#[cfg(target_arch = "x86_64")]
const HOST: (&CStr, &CStr, &CStr) = (c"x86_64-unknown-linux-gnu", c"x86-64", c"");
#[cfg(target_arch = "aarch64")]
const HOST: (&CStr, &CStr, &CStr) = (c"aarch64-unknown-linux-gnu", c"generic", c"");

/// LLVM cannot go on after such an error, nor unwind out of it, so this aborts, as a crash.
extern "C" fn fatal(reason: *const c_char) {
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    panic!("LLVM: {reason}");
}

/// Sets up LLVM's process-wide state.
pub fn initialise() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| unsafe {
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
        #[cfg(target_arch = "x86_64")]
        let host = [
            LLVMInitializeX86TargetInfo,
            LLVMInitializeX86Target,
            LLVMInitializeX86TargetMC,
            LLVMInitializeX86AsmPrinter,
            LLVMInitializeX86AsmParser,
        ];
        #[cfg(target_arch = "aarch64")]
        let host = [
            LLVMInitializeAArch64TargetInfo,
            LLVMInitializeAArch64Target,
            LLVMInitializeAArch64TargetMC,
            LLVMInitializeAArch64AsmPrinter,
            LLVMInitializeAArch64AsmParser,
        ];
        host.into_iter().for_each(|step| step());
        llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(fatal));
        // Rust never fuses a multiply and an add. Only kernels are unrolled here, and only
        // unoptimised builds are inlined by threshold. Strength reduction gives each address in a loop
        // its own pair of registers, and registers limit how many lanes run. A copy of constant
        // size is left to `lower::memory`: past 64 bytes, LLVM would make a byte loop of it. Speculative
        // execution is off, as it is for rustc: a call that it hoists keeps promises that held only below.
        // Without a trap after a call that never returns, ptxas takes the code to go on into the next block.
        let options = [
            c"gpustd-link",
            c"-nvptx-fma-level=0",
            c"-disable-lsr",
            c"-mem-intrinsic-expand-size=128",
            c"-unroll-threshold=1500",
            c"-inline-threshold=25",
            c"-inlinehint-threshold=40",
            c"-spec-exec-max-not-hoisted=0",
            c"-trap-unreachable",
        ]
        .map(CStr::as_ptr);
        llvm_sys::support::LLVMParseCommandLineOptions(
            options.len() as i32,
            options.as_ptr(),
            std::ptr::null(),
        );
    });
}

pub struct Machine {
    pub(super) raw: LLVMTargetMachineRef,
    triple: &'static CStr,
}

impl Machine {
    /// Emits PTX.
    pub fn gpu() -> Self {
        Self::new(GPU, LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault)
    }

    /// Emits objects for this machine. The bitcode is optimised already, and the cpu device is for
    /// testing, so this takes the code generator that is several times quicker.
    pub fn host() -> Self {
        Self::new(HOST, LLVMCodeGenOptLevel::LLVMCodeGenLevelNone)
    }

    fn new(
        (triple, cpu, features): (&'static CStr, &CStr, &CStr),
        level: LLVMCodeGenOptLevel,
    ) -> Self {
        initialise();
        let (mut target, mut message) = (null_mut(), null_mut());
        unsafe {
            let failed = LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message);
            assert!(failed == 0, "{}", take_message(message));
            let (relocation, model) = (
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelDefault,
            );
            let raw = LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                level,
                relocation,
                model,
            );
            Self { raw, triple }
        }
    }

    /// Gives the module this machine's triple and data layout.
    pub fn adopt(&self, module: &Module<'_>) {
        unsafe {
            LLVMSetTarget(module.raw, self.triple.as_ptr());
            let layout = LLVMCreateTargetDataLayout(self.raw);
            LLVMSetModuleDataLayout(module.raw, layout);
            LLVMDisposeTargetData(layout);
        }
    }

    pub fn emit(&self, module: &Module<'_>) -> Result<Vec<u8>, String> {
        let kind = if self.triple == GPU.0 {
            LLVMCodeGenFileType::LLVMAssemblyFile
        } else {
            LLVMCodeGenFileType::LLVMObjectFile
        };
        let (mut message, mut buffer) = (null_mut(), null_mut());
        if unsafe {
            LLVMTargetMachineEmitToMemoryBuffer(
                self.raw,
                module.raw,
                kind,
                &mut message,
                &mut buffer,
            )
        } != 0
        {
            return Err(unsafe { take_message(message) });
        }
        let code = unsafe { take_buffer(buffer) };
        module.context.check(false).map(|()| code)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        unsafe { LLVMDisposeTargetMachine(self.raw) }
    }
}

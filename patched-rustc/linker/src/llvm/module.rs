//! Modules: reading, linking, optimising and writing them.

use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyFunction, LLVMVerifyModule};
use llvm_sys::bit_reader::{LLVMGetBitcodeModuleInContext2, LLVMParseBitcodeInContext2};
use llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use llvm_sys::core::*;
use llvm_sys::error::*;
use llvm_sys::prelude::*;
use llvm_sys::transforms::pass_builder::*;

use super::{
    Builder, Context, Layout, Machine, Type, Value, bytes, c_string, collect, take_message,
};

pub struct Module<'c> {
    pub(super) raw: LLVMModuleRef,
    pub context: &'c Context,
}

/// Copies and frees a buffer that LLVM allocated.
pub(super) unsafe fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    unsafe {
        let contents = bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        contents
    }
}

fn borrow_buffer(contents: &[u8]) -> LLVMMemoryBufferRef {
    unsafe {
        LLVMCreateMemoryBufferWithMemoryRange(
            contents.as_ptr().cast(),
            contents.len(),
            c"".as_ptr(),
            0,
        )
    }
}

impl<'c> Module<'c> {
    pub fn empty(context: &'c Context) -> Self {
        Self {
            raw: unsafe { LLVMModuleCreateWithNameInContext(c"gpustd".as_ptr(), context.raw) },
            context,
        }
    }

    pub fn from_bitcode(context: &'c Context, bitcode: &[u8]) -> Result<Self, String> {
        let (buffer, mut raw) = (borrow_buffer(bitcode), null_mut());
        let failed = unsafe { LLVMParseBitcodeInContext2(context.raw, buffer, &mut raw) };
        unsafe { LLVMDisposeMemoryBuffer(buffer) };
        context.check(failed != 0).map(|()| Self { raw, context })
    }

    /// Reads function bodies only when [`Self::absorb`] needs them.
    pub fn lazily(context: &'c Context, bitcode: &'c [u8]) -> Result<Self, String> {
        let mut raw = null_mut();
        let failed = unsafe {
            LLVMGetBitcodeModuleInContext2(context.raw, borrow_buffer(bitcode), &mut raw)
        };
        context.check(failed != 0).map(|()| Self { raw, context })
    }

    pub fn from_text(context: &'c Context, text: &str) -> Result<Self, String> {
        let (mut raw, mut message) = (null_mut(), null_mut());
        unsafe {
            let discarding = LLVMContextShouldDiscardValueNames(context.raw) != 0;
            context.discard_names(false);
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                text.as_ptr().cast(),
                text.len(),
                c"".as_ptr(),
            );
            let failed = llvm_sys::ir_reader::LLVMParseIRInContext2(
                context.raw,
                buffer,
                &mut raw,
                &mut message,
            );
            LLVMDisposeMemoryBuffer(buffer);
            context.discard_names(discarding);
            if failed != 0 {
                Err(take_message(message))
            } else {
                Ok(Self { raw, context })
            }
        }
    }

    /// Links `other` into this module.
    pub fn absorb(&self, other: Self) -> Result<(), String> {
        let failed =
            unsafe { llvm_sys::linker::LLVMLinkModules2(self.raw, ManuallyDrop::new(other).raw) };
        self.context.check(failed != 0)
    }

    pub fn bitcode(&self) -> Vec<u8> {
        unsafe { take_buffer(LLVMWriteBitcodeToMemoryBuffer(self.raw)) }
    }

    #[cfg(test)]
    pub fn text(&self) -> String {
        unsafe { take_message(LLVMPrintModuleToString(self.raw)) }
    }

    pub fn verify(&self) -> Result<(), String> {
        let mut message = null_mut();
        let failed = unsafe {
            LLVMVerifyModule(
                self.raw,
                LLVMVerifierFailureAction::LLVMReturnStatusAction,
                &mut message,
            )
        };
        let message = unsafe { take_message(message) };
        if failed == 0 {
            return Ok(());
        }
        let is_broken = |function: &Value| unsafe {
            LLVMVerifyFunction(
                function.0,
                LLVMVerifierFailureAction::LLVMReturnStatusAction,
            ) != 0
        };
        Err(match self.definitions().into_iter().find(is_broken) {
            Some(function) => format!("{message}In function: {}", function.name()),
            None => message,
        })
    }

    /// Runs a pipeline in the syntax of `opt -passes`, on the whole module or on one function.
    pub fn run(&self, passes: &str, machine: Option<&Machine>, function: Option<Value>) {
        let (text, machine) = (
            c_string(passes),
            machine.map_or(null_mut(), |machine| machine.raw),
        );
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            let error = match function {
                Some(function) => {
                    LLVMRunPassesOnFunction(function.0, text.as_ptr(), machine, options)
                }
                None => LLVMRunPasses(self.raw, text.as_ptr(), machine, options),
            };
            LLVMDisposePassBuilderOptions(options);
            assert!(
                error.is_null(),
                "{passes}: {:?}",
                CStr::from_ptr(LLVMGetErrorMessage(error))
            );
        }
    }

    pub fn strip_debug_info(&self) {
        unsafe { llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.raw) };
    }

    /// Takes back rustc's note that the code is for an executable, so that it can go in a shared object.
    pub fn make_shareable(&self) {
        const FLAGS: &CStr = c"llvm.module.flags";
        unsafe {
            let count = LLVMGetNamedMetadataNumOperands(self.raw, FLAGS.as_ptr());
            let mut flags: Vec<LLVMValueRef> = vec![null_mut(); count as usize];
            LLVMGetNamedMetadataOperands(self.raw, FLAGS.as_ptr(), flags.as_mut_ptr());
            for flag in flags {
                let mut length: u32 = 0;
                let name = LLVMGetMDString(LLVMGetOperand(flag, 1), &mut length);
                if bytes(name, length as usize) == b"PIE Level" {
                    let none = LLVMValueAsMetadata(self.context.int(32).zero().0);
                    LLVMReplaceMDNodeOperandWith(flag, 2, none);
                }
            }
        }
    }

    /// Whether the module has `global_asm!`.
    pub fn has_assembly(&self) -> bool {
        let mut length: usize = 0;
        unsafe { LLVMGetModuleInlineAsm(self.raw, &mut length) };
        length != 0
    }

    pub fn layout(&self) -> Layout {
        Layout(unsafe { llvm_sys::target::LLVMGetModuleDataLayout(self.raw) })
    }

    pub fn builder(&self) -> Builder<'c> {
        Builder::new(self.context)
    }

    pub fn functions(&self) -> Vec<Value> {
        collect(
            unsafe { LLVMGetFirstFunction(self.raw) },
            LLVMGetNextFunction,
            Value,
        )
    }

    /// The functions that have bodies.
    pub fn definitions(&self) -> Vec<Value> {
        self.functions()
            .into_iter()
            .filter(|function| !function.is_declaration())
            .collect()
    }

    pub fn variables(&self) -> Vec<Value> {
        collect(
            unsafe { LLVMGetFirstGlobal(self.raw) },
            LLVMGetNextGlobal,
            Value,
        )
    }

    /// Functions, then variables.
    pub fn globals(&self) -> Vec<Value> {
        [self.functions(), self.variables()].concat()
    }

    /// Sends the uses of each alias to what it names.
    pub fn resolve_aliases(&self) {
        for alias in collect(
            unsafe { LLVMGetFirstGlobalAlias(self.raw) },
            LLVMGetNextGlobalAlias,
            Value,
        ) {
            alias.replace_uses(Value(unsafe { LLVMAliasGetAliasee(alias.0) }));
            unsafe { LLVMSetLinkage(alias.0, super::Linkage::LLVMPrivateLinkage) };
        }
    }

    pub fn function(&self, name: &str) -> Option<Value> {
        Value::new(unsafe {
            LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len())
        })
    }

    pub fn variable(&self, name: &str) -> Option<Value> {
        Value::new(unsafe {
            LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len())
        })
    }

    pub fn add_function(&self, name: &str, signature: Type) -> Value {
        Value(unsafe { LLVMAddFunction(self.raw, c_string(name).as_ptr(), signature.0) })
    }

    /// The function of this name, declared if there is none.
    pub fn declare(&self, name: &str, signature: Type) -> Value {
        self.function(name)
            .unwrap_or_else(|| self.add_function(name, signature))
    }

    pub fn add_variable(&self, name: &str, ty: Type, address_space: u32) -> Value {
        Value(unsafe {
            LLVMAddGlobalInAddressSpace(self.raw, ty.0, c_string(name).as_ptr(), address_space)
        })
    }

    /// Defines a constant, in place of any declaration of that name.
    pub fn define_constant(&self, name: &str, value: Value, align: u32) -> Value {
        let variable = self.add_variable("", value.ty(), 0);
        if let Some(declaration) = self.variable(name) {
            declaration.replace_uses(variable);
            declaration.delete();
        }
        variable.set_name(name);
        variable.set_initialiser(Some(value));
        variable.set_read_only(true);
        variable.set_alignment(align)
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        unsafe { LLVMDisposeModule(self.raw) }
    }
}

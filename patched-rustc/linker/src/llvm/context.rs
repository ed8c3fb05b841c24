//! The owner of types and constants.

use std::cell::RefCell;
use std::ffi::c_void;

use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Type, take_message};

pub struct Context {
    pub(super) raw: LLVMContextRef,
    /// Without a handler, LLVM prints an error and exits.
    errors: Box<RefCell<Vec<String>>>,
}

extern "C" fn record(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    unsafe {
        if LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError {
            let errors: &RefCell<Vec<String>> = &*errors.cast();
            errors
                .borrow_mut()
                .push(take_message(LLVMGetDiagInfoDescription(diagnostic)));
        }
    }
}

impl Default for Context {
    fn default() -> Self {
        let context = Self {
            raw: unsafe { LLVMContextCreate() },
            errors: Box::default(),
        };
        let errors: *const RefCell<Vec<String>> = &*context.errors;
        unsafe {
            LLVMContextSetDiagnosticHandler(context.raw, Some(record), errors.cast_mut().cast())
        };
        context
    }
}

impl Context {
    /// Stops keeping the names of instructions and blocks. Textual IR cannot be read meanwhile.
    pub fn discard_names(&self, discard: bool) {
        unsafe { LLVMContextSetDiscardValueNames(self.raw, discard.into()) }
    }

    /// Fails with the errors reported since the last check, if there are any or if `failed`.
    pub(super) fn check(&self, failed: bool) -> Result<(), String> {
        let errors = self.errors.take();
        if failed || !errors.is_empty() {
            Err(errors.join("\n"))
        } else {
            Ok(())
        }
    }

    pub fn int(&self, bits: u32) -> Type {
        Type(unsafe { LLVMIntTypeInContext(self.raw, bits) })
    }

    pub fn pointer(&self) -> Type {
        self.pointer_in(0)
    }

    pub fn pointer_in(&self, address_space: u32) -> Type {
        Type(unsafe { LLVMPointerTypeInContext(self.raw, address_space) })
    }

    pub fn void(&self) -> Type {
        Type(unsafe { LLVMVoidTypeInContext(self.raw) })
    }

    pub fn structure(&self, fields: &[Type]) -> Type {
        let start = fields.as_ptr().cast_mut().cast();
        Type(unsafe { LLVMStructTypeInContext(self.raw, start, fields.len() as u32, 0) })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        unsafe { LLVMContextDispose(self.raw) }
    }
}

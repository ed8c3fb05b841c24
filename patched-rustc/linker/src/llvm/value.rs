//! What all values have: a type, a name, operands and users.

use llvm_sys::LLVMValueKind as Kind;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Type, bytes, collect};

/// Any value. The methods for functions, instructions and constants are in their own files.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) LLVMValueRef);

impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub(super) fn kind(self) -> Kind {
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub(super) fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetValueContext(self.0) }
    }

    pub fn ty(self) -> Type {
        Type(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn name(self) -> String {
        let mut length: usize = 0;
        let start = unsafe { LLVMGetValueName2(self.0, &mut length) };
        String::from_utf8_lossy(unsafe { bytes(start, length) }).into_owned()
    }

    /// If another global has the name, LLVM adds a suffix.
    pub fn set_name(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn is_function(self) -> bool {
        self.kind() == Kind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == Kind::LLVMGlobalVariableValueKind
    }

    pub fn is_global(self) -> bool {
        self.is_function() || self.is_variable()
    }

    pub fn is_instruction(self) -> bool {
        self.kind() == Kind::LLVMInstructionValueKind
    }

    pub fn is_argument(self) -> bool {
        self.kind() == Kind::LLVMArgumentValueKind
    }

    pub fn is_constant(self) -> bool {
        unsafe { LLVMIsConstant(self.0) != 0 }
    }

    /// The text, if this is inline assembly.
    pub fn assembly(self) -> Option<String> {
        (self.kind() == Kind::LLVMInlineAsmValueKind).then(|| {
            let mut length: usize = 0;
            let start = unsafe { LLVMGetInlineAsmAsmString(self.0, &mut length) };
            String::from_utf8_lossy(unsafe { bytes(start, length) }).into_owned()
        })
    }

    pub fn operand_count(self) -> u32 {
        unsafe { LLVMGetNumOperands(self.0) as u32 }
    }

    pub fn operand(self, index: u32) -> Self {
        Self(unsafe { LLVMGetOperand(self.0, index) })
    }

    pub fn operands(self) -> Vec<Self> {
        (0..self.operand_count())
            .map(|index| self.operand(index))
            .collect()
    }

    pub fn set_operand(self, index: u32, value: Self) {
        unsafe { LLVMSetOperand(self.0, index, value.0) }
    }

    /// Replaces each operand by what `map` gives for it.
    pub fn map_operands(self, mut map: impl FnMut(Self) -> Self) {
        for index in 0..self.operand_count() {
            self.set_operand(index, map(self.operand(index)));
        }
    }

    /// Replaces every operand that is `old`.
    pub fn replace_operand(self, old: Self, new: Self) {
        for index in (0..self.operand_count()).filter(|&index| self.operand(index) == old) {
            self.set_operand(index, new);
        }
    }

    /// One entry for each use, so a user may appear twice.
    pub fn users(self) -> Vec<Self> {
        collect(unsafe { LLVMGetFirstUse(self.0) }, LLVMGetNextUse, |raw| {
            Self(unsafe { LLVMGetUser(raw) })
        })
    }

    pub fn is_used(self) -> bool {
        !unsafe { LLVMGetFirstUse(self.0) }.is_null()
    }

    pub fn replace_uses(self, new: Self) {
        unsafe { LLVMReplaceAllUsesWith(self.0, new.0) }
    }

    /// Of a global, an `alloca` or a memory access.
    pub fn alignment(self) -> u32 {
        unsafe { LLVMGetAlignment(self.0) }
    }

    pub fn set_alignment(self, bytes: u32) -> Self {
        unsafe { LLVMSetAlignment(self.0, bytes) };
        self
    }
}

//! Types and their layout.

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;

use super::{TypeKind, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(super) LLVMTypeRef);

impl Type {
    pub fn kind(self) -> TypeKind {
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    pub fn is_aggregate(self) -> bool {
        matches!(
            self.kind(),
            TypeKind::LLVMStructTypeKind | TypeKind::LLVMArrayTypeKind
        )
    }

    /// The width, if this is an integer.
    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == TypeKind::LLVMIntegerTypeKind)
            .then(|| unsafe { LLVMGetIntTypeWidth(self.0) })
    }

    /// The width, if this is an IEEE float.
    pub fn float_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::LLVMHalfTypeKind => Some(16),
            TypeKind::LLVMFloatTypeKind => Some(32),
            TypeKind::LLVMDoubleTypeKind => Some(64),
            TypeKind::LLVMFP128TypeKind => Some(128),
            _ => None,
        }
    }

    /// The number of fields or elements of an aggregate or a vector.
    pub fn count(self) -> u64 {
        unsafe {
            match self.kind() {
                TypeKind::LLVMStructTypeKind => LLVMCountStructElementTypes(self.0).into(),
                TypeKind::LLVMArrayTypeKind => LLVMGetArrayLength2(self.0),
                _ => LLVMGetVectorSize(self.0).into(),
            }
        }
    }

    /// The type of a field or element of an aggregate or a vector.
    pub fn member(self, index: u64) -> Self {
        Self(unsafe {
            match self.kind() {
                TypeKind::LLVMStructTypeKind => LLVMStructGetTypeAtIndex(self.0, index as u32),
                _ => LLVMGetElementType(self.0),
            }
        })
    }

    pub fn array(self, count: u64) -> Self {
        Self(unsafe { LLVMArrayType2(self.0, count) })
    }

    /// The type of a function that returns this type.
    pub fn vector(self, count: u64) -> Self {
        Self(unsafe { LLVMVectorType(self.0, count as u32) })
    }

    pub fn function(self, parameters: &[Self]) -> Self {
        let start = parameters.as_ptr().cast_mut().cast();
        Self(unsafe { LLVMFunctionType(self.0, start, parameters.len() as u32, 0) })
    }

    pub fn result(self) -> Self {
        Self(unsafe { LLVMGetReturnType(self.0) })
    }

    pub fn parameters(self) -> Vec<Self> {
        let mut parameters = vec![self; unsafe { LLVMCountParamTypes(self.0) } as usize];
        unsafe { LLVMGetParamTypes(self.0, parameters.as_mut_ptr().cast()) };
        parameters
    }

    pub fn is_variadic(self) -> bool {
        unsafe { LLVMIsFunctionVarArg(self.0) != 0 }
    }

    /// An integer constant, sign-extended or cut to this type.
    pub fn constant(self, value: i64) -> Value {
        let bits = self.int_bits().unwrap_or(64);
        let value = if bits < 64 {
            value as u64 & ((1 << bits) - 1)
        } else {
            value as u64
        };
        Value(unsafe { LLVMConstInt(self.0, value, (bits >= 64).into()) })
    }

    pub fn zero(self) -> Value {
        Value(unsafe { LLVMConstNull(self.0) })
    }

    pub fn undefined(self) -> Value {
        Value(unsafe { LLVMGetUndef(self.0) })
    }

    pub fn text(self) -> String {
        unsafe { super::take_message(LLVMPrintTypeToString(self.0)) }
    }
}

/// A module's data layout.
#[derive(Clone, Copy)]
pub struct Layout(pub(super) LLVMTargetDataRef);

impl Layout {
    pub fn size(self, of: Type) -> u64 {
        unsafe { LLVMABISizeOfType(self.0, of.0) }
    }

    pub fn bits(self, of: Type) -> u64 {
        unsafe { LLVMSizeOfTypeInBits(self.0, of.0) }
    }

    pub fn align(self, of: Type) -> u32 {
        unsafe { LLVMABIAlignmentOfType(self.0, of.0) }
    }

    /// The offset of a field or element.
    pub fn offset(self, of: Type, index: i64) -> i64 {
        match of.kind() {
            TypeKind::LLVMStructTypeKind => unsafe {
                LLVMOffsetOfElement(self.0, of.0, index as u32) as i64
            },
            _ => index.wrapping_mul(self.size(of.member(0)) as i64),
        }
    }
}

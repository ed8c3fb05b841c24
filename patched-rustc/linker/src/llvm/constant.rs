//! Constants and global variables.

use std::ffi::CStr;

use llvm_sys::core::*;
use llvm_sys::{LLVMUnnamedAddr, LLVMValueKind as Kind, LLVMVisibility};

use super::{Layout, Linkage, Opcode, Type, TypeKind, Value, bytes, c_string};

impl Value {
    /// The value, sign-extended, if this is an integer constant of at most 64 bits.
    pub fn as_int(self) -> Option<i64> {
        let fits = self.kind() == Kind::LLVMConstantIntValueKind
            && self.ty().int_bits().is_some_and(|bits| bits <= 64);
        fits.then(|| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    /// The bytes, if this is an array of plain numbers.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        (self.kind() == Kind::LLVMConstantDataArrayValueKind).then(|| {
            let mut length: usize = 0;
            // llvm-sys declares the out-pointer as an integer.
            let start =
                unsafe { LLVMGetRawDataValues(self.0, (&raw mut length).expose_provenance()) };
            unsafe { bytes(start, length) }.to_vec()
        })
    }

    /// Whether this constant is all zeros, or undefined.
    pub fn is_blank(self) -> bool {
        unsafe { LLVMIsNull(self.0) != 0 || LLVMIsUndef(self.0) != 0 }
    }

    /// A member of a constant struct, array or vector, however that is stored.
    pub fn element(self, index: u32) -> Option<Self> {
        Self::new(unsafe { LLVMGetAggregateElement(self.0, index) })
    }

    /// Whether this is a constant struct, array or vector whose members are its operands.
    pub fn has_members(self) -> bool {
        matches!(
            self.kind(),
            Kind::LLVMConstantStructValueKind
                | Kind::LLVMConstantArrayValueKind
                | Kind::LLVMConstantVectorValueKind
        )
    }

    pub fn is_expression(self) -> bool {
        self.kind() == Kind::LLVMConstantExprValueKind
    }

    pub fn expression_opcode(self) -> Opcode {
        unsafe { LLVMGetConstOpcode(self.0) }
    }

    /// The global and the offset from it, if this constant is such an address, as a pointer or a word.
    pub fn as_address(self, layout: Layout) -> Option<(Self, i64)> {
        if self.is_global() {
            return Some((self, 0));
        }
        if !self.is_expression() || layout.bits(self.ty()) != 64 {
            return None;
        }
        let (global, mut offset) = self.operand(0).as_address(layout)?;
        match self.expression_opcode() {
            Opcode::LLVMPtrToInt | Opcode::LLVMIntToPtr => {}
            Opcode::LLVMAdd => offset = offset.wrapping_add(self.operand(1).as_int()?),
            Opcode::LLVMGetElementPtr => {
                let mut ty = Type(unsafe { LLVMGetGEPSourceElementType(self.0) }).array(0);
                for index in &self.operands()[1..] {
                    let index = index.as_int()?;
                    offset = offset.wrapping_add(layout.offset(ty, index));
                    ty = ty.member(index as u64);
                }
            }
            _ => return None,
        }
        Some((global, offset))
    }

    /// Calls `each` for every global that this constant mentions.
    pub fn for_each_global(self, each: &mut impl FnMut(Self)) {
        if self.is_global() {
            each(self);
        } else if self.has_members() || self.is_expression() {
            self.operands()
                .into_iter()
                .for_each(|operand| operand.for_each_global(each));
        }
    }

    /// A constant struct, array or vector of type `ty`.
    pub fn aggregate(ty: Type, members: &[Self]) -> Self {
        let (start, count) = (members.as_ptr().cast_mut().cast(), members.len());
        Self(unsafe {
            match ty.kind() {
                TypeKind::LLVMStructTypeKind => LLVMConstNamedStruct(ty.0, start, count as u32),
                TypeKind::LLVMArrayTypeKind => LLVMConstArray2(ty.member(0).0, start, count as u64),
                _ => LLVMConstVector(start, count as u32),
            }
        })
    }

    /// A constant struct without padding. There is at least one member.
    pub fn packed(members: &[Self]) -> Self {
        let start = members.as_ptr().cast_mut().cast();
        Self(unsafe {
            LLVMConstStructInContext(members[0].context(), start, members.len() as u32, 1)
        })
    }

    /// The address `bytes` past this constant one.
    pub fn constant_offset(self, bytes: u64) -> Self {
        Self(unsafe {
            let mut offset = LLVMConstInt(LLVMInt64TypeInContext(self.context()), bytes, 0);
            LLVMConstGEP2(
                LLVMInt8TypeInContext(self.context()),
                self.0,
                &mut offset,
                1,
            )
        })
    }

    pub fn constant_to_pointer(self, pointer: Type) -> Self {
        Self(unsafe {
            if self.ty().is_pointer() {
                LLVMConstAddrSpaceCast(self.0, pointer.0)
            } else {
                LLVMConstIntToPtr(self.0, pointer.0)
            }
        })
    }

    /// The type of a variable's contents, or a function's signature.
    pub fn content_type(self) -> Type {
        Type(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub fn is_declaration(self) -> bool {
        unsafe { LLVMIsDeclaration(self.0) != 0 }
    }

    pub fn linkage(self) -> Linkage {
        unsafe { LLVMGetLinkage(self.0) }
    }

    pub fn is_local(self) -> bool {
        matches!(
            self.linkage(),
            Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage
        )
    }

    /// Also makes the global visible by default, and takes it out of any comdat.
    pub fn set_linkage(self, linkage: Linkage) {
        unsafe {
            LLVMSetVisibility(self.0, LLVMVisibility::LLVMDefaultVisibility);
            llvm_sys::comdat::LLVMSetComdat(self.0, std::ptr::null_mut());
            LLVMSetLinkage(self.0, linkage);
        }
    }

    pub fn hide(self) {
        unsafe { LLVMSetVisibility(self.0, LLVMVisibility::LLVMHiddenVisibility) }
    }

    pub fn section(self) -> String {
        let name = unsafe { LLVMGetSection(self.0) };
        if name.is_null() {
            String::new()
        } else {
            unsafe { CStr::from_ptr(name) }
                .to_string_lossy()
                .into_owned()
        }
    }

    pub fn set_section(self, name: &str) {
        unsafe { LLVMSetSection(self.0, c_string(name).as_ptr()) }
    }

    pub fn initialiser(self) -> Option<Self> {
        Self::new(unsafe { LLVMGetInitializer(self.0) })
    }

    pub fn set_initialiser(self, value: Option<Self>) {
        unsafe { LLVMSetInitializer(self.0, value.map_or(std::ptr::null_mut(), |value| value.0)) }
    }

    pub fn is_read_only(self) -> bool {
        unsafe { LLVMIsGlobalConstant(self.0) != 0 }
    }

    pub fn set_read_only(self, read_only: bool) {
        unsafe { LLVMSetGlobalConstant(self.0, read_only.into()) }
    }

    /// Whether the launcher writes this variable's contents, so that its initialiser says nothing.
    pub fn is_filled_at_load(self) -> bool {
        unsafe { LLVMIsExternallyInitialized(self.0) != 0 }
    }

    pub fn fill_at_load(self) {
        self.set_initialiser(Some(self.content_type().zero()));
        unsafe { LLVMSetExternallyInitialized(self.0, 1) }
    }

    /// Whether only the contents of this global matter, not its address.
    pub fn is_anonymous(self) -> bool {
        unsafe { LLVMGetUnnamedAddress(self.0) == LLVMUnnamedAddr::LLVMGlobalUnnamedAddr }
    }

    pub fn make_anonymous(self) {
        unsafe { LLVMSetUnnamedAddress(self.0, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr) }
    }

    pub fn is_thread_local(self) -> bool {
        unsafe { LLVMIsThreadLocal(self.0) != 0 }
    }

    pub fn set_thread_local(self) {
        unsafe { LLVMSetThreadLocal(self.0, 1) }
    }

    /// Deletes a function or a variable that has no uses.
    pub fn delete(self) {
        unsafe {
            // Constants that nothing uses may still mention it.
            self.replace_uses(self.ty().undefined());
            if self.is_function() {
                LLVMDeleteFunction(self.0)
            } else {
                LLVMDeleteGlobal(self.0)
            }
        }
    }
}

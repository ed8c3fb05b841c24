//! Functions, and the attributes that they share with calls.

use llvm_sys::LLVMAttributeFunctionIndex as FUNCTION;
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMGetSubprogram, LLVMSetSubprogram};
use llvm_sys::prelude::*;

use super::{Block, Type, UNNAMED, Value, bytes, collect};

/// `ptx_kernel`, which is what `extern "gpu-kernel"` gives.
pub const KERNEL_CONVENTION: u32 = 71;

fn kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

impl Value {
    pub fn parameters(self) -> Vec<Self> {
        collect(unsafe { LLVMGetFirstParam(self.0) }, LLVMGetNextParam, Self)
    }

    pub fn blocks(self) -> Vec<Block> {
        super::whereabouts::touch(self);
        collect(
            unsafe { LLVMGetFirstBasicBlock(self.0) },
            LLVMGetNextBasicBlock,
            Block,
        )
    }

    pub fn entry(self) -> Block {
        Block(unsafe { LLVMGetFirstBasicBlock(self.0) })
    }

    pub fn instructions(self) -> Vec<Self> {
        self.blocks()
            .into_iter()
            .flat_map(Block::instructions)
            .collect()
    }

    pub fn append_block(self) -> Block {
        Block(unsafe { LLVMAppendBasicBlockInContext(self.context(), self.0, UNNAMED) })
    }

    /// Moves the body and its line information to `other`. The caller replaces the parameters.
    pub fn move_body_to(self, other: Self) {
        for block in self.blocks() {
            unsafe {
                LLVMRemoveBasicBlockFromParent(block.0);
                LLVMAppendExistingBasicBlock(other.0, block.0);
            }
        }
        self.move_lines_to(other);
    }

    /// Makes `other` the function that this one's source positions belong to.
    pub fn move_lines_to(self, other: Self) {
        unsafe {
            LLVMSetSubprogram(other.0, LLVMGetSubprogram(self.0));
            LLVMSetSubprogram(self.0, std::ptr::null_mut());
        }
    }

    pub fn personality(self) -> Option<Self> {
        unsafe { (LLVMHasPersonalityFn(self.0) != 0).then(|| Self(LLVMGetPersonalityFn(self.0))) }
    }

    pub fn set_personality(self, personality: Option<Self>) {
        unsafe {
            LLVMSetPersonalityFn(
                self.0,
                personality.map_or(std::ptr::null_mut(), |value| value.0),
            )
        }
    }

    pub fn is_intrinsic(self) -> bool {
        unsafe { LLVMGetIntrinsicID(self.0) != 0 }
    }

    pub fn convention(self) -> u32 {
        unsafe {
            if self.is_function() {
                LLVMGetFunctionCallConv(self.0)
            } else {
                LLVMGetInstructionCallConv(self.0)
            }
        }
    }

    pub fn set_convention(self, convention: u32) {
        unsafe {
            if self.is_function() {
                LLVMSetFunctionCallConv(self.0, convention);
            } else {
                LLVMSetInstructionCallConv(self.0, convention);
            }
        }
    }

    fn attribute(self, index: u32, name: &str) -> Option<LLVMAttributeRef> {
        let get = if self.is_function() {
            LLVMGetEnumAttributeAtIndex
        } else {
            LLVMGetCallSiteEnumAttribute
        };
        let attribute = unsafe { get(self.0, index, kind(name)) };
        (!attribute.is_null()).then_some(attribute)
    }

    fn attach(self, index: u32, attribute: LLVMAttributeRef) {
        let add = if self.is_function() {
            LLVMAddAttributeAtIndex
        } else {
            LLVMAddCallSiteAttribute
        };
        unsafe { add(self.0, index, attribute) }
    }

    fn detach(self, index: u32, name: &str) {
        let remove = if self.is_function() {
            LLVMRemoveEnumAttributeAtIndex
        } else {
            LLVMRemoveCallSiteEnumAttribute
        };
        unsafe { remove(self.0, index, kind(name)) }
    }

    /// Whether a function or a call has an attribute such as `nounwind`.
    pub fn has(self, name: &str) -> bool {
        self.attribute(FUNCTION, name).is_some()
    }

    pub fn remove(self, name: &str) {
        self.detach(FUNCTION, name);
    }

    pub fn add(self, name: &str) {
        self.attach(FUNCTION, unsafe {
            LLVMCreateEnumAttribute(self.context(), kind(name), 0)
        });
    }

    /// The type that a parameter passes by value, if it does.
    pub fn by_value(self, parameter: usize) -> Option<Type> {
        let attribute = self.attribute(parameter as u32 + 1, "byval")?;
        Some(Type(unsafe { LLVMGetTypeAttributeValue(attribute) }))
    }

    pub fn set_by_value(self, parameter: usize, ty: Type, align: u32) {
        unsafe {
            self.attach(
                parameter as u32 + 1,
                LLVMCreateTypeAttribute(self.context(), kind("byval"), ty.0),
            );
            self.attach(
                parameter as u32 + 1,
                LLVMCreateEnumAttribute(self.context(), kind("align"), align.into()),
            );
        }
    }

    pub fn parameter_alignment(self, parameter: usize) -> u32 {
        let attribute = self.attribute(parameter as u32 + 1, "align");
        attribute.map_or(
            1,
            |attribute| unsafe { LLVMGetEnumAttributeValue(attribute) } as u32,
        )
    }

    pub fn remove_from_parameter(self, parameter: usize, name: &str) {
        self.detach(parameter as u32 + 1, name);
    }

    /// Copies a parameter's attribute from another function, if that has it.
    pub fn copy_parameter_attribute(self, from: Self, parameter: usize, name: &str) {
        if let Some(attribute) = from.attribute(parameter as u32 + 1, name) {
            self.attach(parameter as u32 + 1, attribute);
        }
    }

    /// The value of a function's string attribute.
    pub fn tag(self, key: &str) -> Option<String> {
        let attribute = unsafe {
            LLVMGetStringAttributeAtIndex(self.0, FUNCTION, key.as_ptr().cast(), key.len() as u32)
        };
        (!attribute.is_null()).then(|| {
            let mut length: u32 = 0;
            let start = unsafe { LLVMGetStringAttributeValue(attribute, &mut length) };
            String::from_utf8_lossy(unsafe { bytes(start, length as usize) }).into_owned()
        })
    }

    pub fn set_tag(self, key: &str, value: &str) {
        self.tag_at(FUNCTION, key, value);
    }

    pub fn tag_parameter(self, parameter: usize, key: &str) {
        self.tag_at(parameter as u32 + 1, key, "");
    }

    fn tag_at(self, index: u32, key: &str, value: &str) {
        let (key_length, length) = (key.len() as u32, value.len() as u32);
        let attribute = unsafe {
            LLVMCreateStringAttribute(
                self.context(),
                key.as_ptr().cast(),
                key_length,
                value.as_ptr().cast(),
                length,
            )
        };
        self.attach(index, attribute);
    }

    /// Whether anything but a direct call of the right type uses this function.
    pub fn is_address_taken(self) -> bool {
        self.users().into_iter().any(|user| {
            !(user.is_call()
                && user.direct_callee() == Some(self)
                && !user.arguments().contains(&self))
        })
    }
}

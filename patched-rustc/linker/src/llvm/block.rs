//! Basic blocks.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{UNNAMED, Value, collect};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

impl Block {
    pub fn as_value(self) -> Value {
        Value(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    pub fn function(self) -> Value {
        Value(unsafe { LLVMGetBasicBlockParent(self.0) })
    }

    pub fn instructions(self) -> Vec<Value> {
        collect(
            unsafe { LLVMGetFirstInstruction(self.0) },
            LLVMGetNextInstruction,
            Value,
        )
    }

    pub fn first(self) -> Value {
        Value(unsafe { LLVMGetFirstInstruction(self.0) })
    }

    pub fn terminator(self) -> Value {
        Value(unsafe { LLVMGetBasicBlockTerminator(self.0) })
    }

    /// Whether exactly one edge leads here.
    pub fn has_one_predecessor(self) -> bool {
        self.as_value().users().len() == 1
    }

    /// Makes an empty block just before this one, and sends this one's predecessors there.
    pub fn insert_before(self) -> Self {
        let old = self.as_value();
        let new = Self(unsafe { LLVMInsertBasicBlockInContext(old.context(), self.0, UNNAMED) });
        old.users()
            .into_iter()
            .for_each(|branch| branch.replace_operand(old, new.as_value()));
        new
    }
}

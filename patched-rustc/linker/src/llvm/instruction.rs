//! Instructions.

use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionSetDebugLoc;

use super::{AtomicOp, Block, Opcode, Ordering, Predicate, Type, Value};

impl Value {
    /// None unless this is an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        self.is_instruction()
            .then(|| unsafe { LLVMGetInstructionOpcode(self.0) })
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Block {
        Block(unsafe { LLVMGetInstructionParent(self.0) })
    }

    pub fn function(self) -> Self {
        self.block().function()
    }

    pub fn next(self) -> Option<Self> {
        Self::new(unsafe { LLVMGetNextInstruction(self.0) })
    }

    pub fn erase(self) {
        unsafe { LLVMInstructionEraseFromParent(self.0) }
    }

    /// Gives this instruction's uses to `new`, and erases it.
    pub fn replace(self, new: Self) {
        if self.is_used() {
            self.replace_uses(new);
        }
        self.erase();
    }

    /// A copy that is in no block and has no source position.
    pub fn duplicate(self) -> Self {
        let copy = Self(unsafe { LLVMInstructionClone(self.0) });
        unsafe { LLVMInstructionSetDebugLoc(copy.0, std::ptr::null_mut()) };
        copy
    }

    /// Whether this is a `call` or an `invoke`.
    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke))
    }

    pub fn callee(self) -> Self {
        Self(unsafe { LLVMGetCalledValue(self.0) })
    }

    pub fn signature(self) -> Type {
        Type(unsafe { LLVMGetCalledFunctionType(self.0) })
    }

    /// The function that this calls. One declared with another type counts as called by address.
    pub fn direct_callee(self) -> Option<Self> {
        let callee = self.is_call().then(|| self.callee())?;
        (callee.is_function() && callee.content_type() == self.signature()).then_some(callee)
    }

    pub fn is_indirect_call(self) -> bool {
        self.is_call() && self.direct_callee().is_none() && self.callee().assembly().is_none()
    }

    pub fn arguments(self) -> Vec<Self> {
        (0..unsafe { LLVMGetNumArgOperands(self.0) })
            .map(|index| self.operand(index))
            .collect()
    }

    pub fn successors(self) -> Vec<Block> {
        (0..unsafe { LLVMGetNumSuccessors(self.0) })
            .map(|index| Block(unsafe { LLVMGetSuccessor(self.0, index) }))
            .collect()
    }

    /// The value that a phi takes on the edge from `block`.
    pub fn incoming(self, block: Block) -> Option<Self> {
        let edge = self.edges().into_iter().find(|&(_, from)| from == block);
        edge.map(|(value, _)| value)
    }

    /// The edges of a phi.
    pub fn edges(self) -> Vec<(Self, Block)> {
        (0..unsafe { LLVMCountIncoming(self.0) })
            .map(|index| {
                (
                    self.operand(index),
                    Block(unsafe { LLVMGetIncomingBlock(self.0, index) }),
                )
            })
            .collect()
    }

    pub fn add_edge(self, mut value: Self, mut block: Block) {
        unsafe { LLVMAddIncoming(self.0, &raw mut value.0, &raw mut block.0, 1) }
    }

    /// Whether an `or` is known to be an addition.
    pub fn is_disjoint(self) -> bool {
        unsafe { LLVMGetIsDisjoint(self.0) != 0 }
    }

    pub fn allocated_type(self) -> Type {
        Type(unsafe { LLVMGetAllocatedType(self.0) })
    }

    pub fn predicate(self) -> Predicate {
        unsafe { LLVMGetICmpPredicate(self.0) }
    }

    /// The number of an `fcmp`'s predicate.
    pub fn float_predicate(self) -> u32 {
        unsafe { LLVMGetFCmpPredicate(self.0) as u32 }
    }

    pub fn is_atomic(self) -> bool {
        unsafe { LLVMIsAtomic(self.0) != 0 }
    }

    pub fn ordering(self) -> Ordering {
        unsafe { LLVMGetOrdering(self.0) }
    }

    pub fn set_ordering(self, ordering: Ordering) {
        unsafe { LLVMSetOrdering(self.0, ordering) }
    }

    pub fn atomic_op(self) -> AtomicOp {
        unsafe { LLVMGetAtomicRMWBinOp(self.0) }
    }

    pub fn is_single_thread(self) -> bool {
        unsafe { LLVMIsAtomicSingleThread(self.0) != 0 }
    }

    pub fn set_scope(self, scope: &str) {
        unsafe {
            LLVMSetAtomicSyncScopeID(
                self.0,
                LLVMGetSyncScopeID(self.context(), scope.as_ptr().cast(), scope.len()),
            )
        }
    }

    pub fn clear_no_signed_wrap(self) {
        unsafe { LLVMSetNSW(self.0, 0) }
    }

    /// Whether a landing pad catches, as opposed to only cleaning up or filtering.
    pub fn catches(self) -> bool {
        (0..unsafe { LLVMGetNumClauses(self.0) }).any(|index| {
            Self(unsafe { LLVMGetClause(self.0, index) })
                .ty()
                .is_pointer()
        })
    }
}

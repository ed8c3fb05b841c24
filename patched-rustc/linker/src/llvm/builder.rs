//! Making instructions.

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMInlineAsmDialect, LLVMOpcode};

use super::{Block, Context, Opcode, Ordering, Predicate, Type, UNNAMED, Value};

pub struct Builder<'c> {
    raw: LLVMBuilderRef,
    context: &'c Context,
}

impl<'c> Builder<'c> {
    pub fn new(context: &'c Context) -> Self {
        Self {
            raw: unsafe { LLVMCreateBuilderInContext(context.raw) },
            context,
        }
    }

    /// In a function with line information a call needs a position, if only line 0.
    fn locate(&self, function: Value, mut location: LLVMMetadataRef) {
        super::whereabouts::touch(function);
        unsafe {
            let scope = LLVMGetSubprogram(function.0);
            if location.is_null() && !scope.is_null() {
                location = LLVMDIBuilderCreateDebugLocation(
                    self.context.raw,
                    0,
                    0,
                    scope,
                    std::ptr::null_mut(),
                );
            }
            LLVMSetCurrentDebugLocation2(self.raw, location);
        }
    }

    /// Builds before `instruction`, at its source position.
    pub fn before(&self, instruction: Value) -> &Self {
        unsafe { LLVMPositionBuilderBefore(self.raw, instruction.0) };
        self.locate(instruction.function(), unsafe {
            LLVMInstructionGetDebugLoc(instruction.0)
        });
        self
    }

    /// Builds after an instruction that is neither a terminator nor a phi.
    pub fn after(&self, instruction: Value) -> &Self {
        self.before(instruction.next().expect("a block ends with a terminator"))
    }

    pub fn at_end(&self, block: Block) -> &Self {
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.0) };
        self.locate(block.function(), std::ptr::null_mut());
        self
    }

    /// Builds before everything in `function`.
    pub fn at_start(&self, function: Value) -> &Self {
        unsafe { LLVMPositionBuilderBefore(self.raw, function.entry().first().0) };
        self.locate(function, std::ptr::null_mut());
        self
    }

    /// Inserts an instruction that is in no block.
    pub fn insert(&self, instruction: Value) -> Value {
        unsafe { LLVMInsertIntoBuilder(self.raw, instruction.0) };
        instruction
    }

    /// Inserts a copy of an instruction of the same function, with its source position.
    pub fn insert_copy(&self, instruction: Value) -> Value {
        let copy = self.insert(instruction.duplicate());
        unsafe { LLVMInstructionSetDebugLoc(copy.0, LLVMInstructionGetDebugLoc(instruction.0)) };
        copy
    }

    /// Moves `instructions` to the end of `block`, with their source positions.
    fn append(&self, block: Block, instructions: impl IntoIterator<Item = Value>) {
        unsafe {
            LLVMPositionBuilderAtEnd(self.raw, block.0);
            LLVMSetCurrentDebugLocation2(self.raw, std::ptr::null_mut());
            for instruction in instructions {
                let location = LLVMInstructionGetDebugLoc(instruction.0);
                LLVMInstructionRemoveFromParent(instruction.0);
                LLVMInsertIntoBuilder(self.raw, instruction.0);
                LLVMInstructionSetDebugLoc(instruction.0, location);
            }
        }
        self.at_end(block);
    }

    /// Moves everything before `instruction` to a new block, and builds at the end of that, which
    /// still needs a terminator. Returns the old block. Its successors' phis stay right.
    pub fn split_before(&self, instruction: Value) -> Block {
        let block = instruction.block();
        let head: Vec<Value> = std::iter::successors(Some(block.first()), |at| at.next())
            .take_while(|&at| at != instruction)
            .collect();
        self.append(block.insert_before(), head);
        block
    }

    /// Gives `function` a new entry block that holds its `alloca`s, and builds at the end of that,
    /// which still needs a terminator. Returns the old entry block.
    pub fn prologue(&self, function: Value) -> Block {
        let entry = function.entry();
        let slots = entry
            .instructions()
            .into_iter()
            .filter(|instruction| instruction.is(Opcode::LLVMAlloca));
        self.append(entry.insert_before(), slots);
        entry
    }

    pub fn call_as(&self, signature: Type, callee: Value, arguments: &[Value]) -> Value {
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        Value(unsafe { LLVMBuildCall2(self.raw, signature.0, callee.0, start, count, UNNAMED) })
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        self.call_as(function.content_type(), function, arguments)
    }

    /// Invokes a function that takes no arguments.
    pub fn invoke(&self, function: Value, normal: Block, pad: Block) {
        unsafe {
            LLVMBuildInvoke2(
                self.raw,
                function.content_type().0,
                function.0,
                std::ptr::null_mut(),
                0,
                normal.0,
                pad.0,
                UNNAMED,
            )
        };
    }

    /// Calls `callee` with the signature that the arguments and `result` imply.
    pub fn call_returning(&self, result: Type, callee: Value, arguments: &[Value]) -> Value {
        let parameters: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        self.call_as(result.function(&parameters), callee, arguments)
    }

    /// Inline assembly. It has side effects if its constraints clobber memory.
    pub fn assembly(
        &self,
        result: Type,
        text: &str,
        constraints: &str,
        arguments: &[Value],
    ) -> Value {
        let parameters: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let code = unsafe {
            LLVMGetInlineAsm(
                result.function(&parameters).0,
                text.as_ptr().cast(),
                text.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                constraints.contains("~{memory}").into(),
                0,
                LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
                0,
            )
        };
        self.call_returning(result, Value(code), arguments)
    }

    /// Returns `value`, or nothing if its type is void.
    pub fn ret(&self, value: Option<Value>) -> Value {
        Value(match value.filter(|value| !value.ty().is_void()) {
            Some(value) => unsafe { LLVMBuildRet(self.raw, value.0) },
            None => unsafe { LLVMBuildRetVoid(self.raw) },
        })
    }

    pub fn jump(&self, to: Block) {
        unsafe { LLVMBuildBr(self.raw, to.0) };
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        Value(unsafe { LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0) })
    }

    /// A branch that seldom goes to `rare`.
    pub fn branch_rarely(&self, condition: Value, rare: Block, usual: Block) {
        let branch = self.branch(condition, rare, usual);
        unsafe {
            let weight = |weight: i64| LLVMValueAsMetadata(self.context.int(32).constant(weight).0);
            let (name, kind) = ("branch_weights", "prof");
            let mut parts = [
                LLVMMDStringInContext2(self.context.raw, name.as_ptr().cast(), name.len()),
                weight(1),
                weight(2000),
            ];
            let node = LLVMMDNodeInContext2(self.context.raw, parts.as_mut_ptr(), parts.len());
            let kind =
                LLVMGetMDKindIDInContext(self.context.raw, kind.as_ptr().cast(), kind.len() as u32);
            LLVMSetMetadata(branch.0, kind, LLVMMetadataAsValue(self.context.raw, node));
        }
    }

    pub fn unreachable(&self) {
        unsafe { LLVMBuildUnreachable(self.raw) };
    }

    pub fn resume(&self, exception: Value) {
        unsafe { LLVMBuildResume(self.raw, exception.0) };
    }

    pub fn cleanup_pad(&self, ty: Type) -> Value {
        unsafe {
            let pad = LLVMBuildLandingPad(self.raw, ty.0, std::ptr::null_mut(), 0, UNNAMED);
            LLVMSetCleanup(pad, 1);
            Value(pad)
        }
    }

    pub fn alloca(&self, ty: Type) -> Value {
        Value(unsafe { LLVMBuildAlloca(self.raw, ty.0, UNNAMED) })
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        Value(unsafe { LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED) })
    }

    pub fn store(&self, value: Value, pointer: Value) -> Value {
        Value(unsafe { LLVMBuildStore(self.raw, value.0, pointer.0) })
    }

    pub fn copy(&self, to: Value, from: Value, bytes: u64, align: u32) {
        let size = self.context.int(64).constant(bytes as i64);
        unsafe { LLVMBuildMemCpy(self.raw, to.0, align, from.0, align, size.0) };
    }

    pub fn fence(&self, ordering: Ordering) -> Value {
        Value(unsafe { LLVMBuildFence(self.raw, ordering, 0, UNNAMED) })
    }

    /// `pointer` plus a signed number of bytes.
    pub fn advance(&self, pointer: Value, mut bytes: Value) -> Value {
        let byte = self.context.int(8);
        Value(unsafe { LLVMBuildGEP2(self.raw, byte.0, pointer.0, &raw mut bytes.0, 1, UNNAMED) })
    }

    pub fn offset(&self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            pointer
        } else {
            self.advance(pointer, self.context.int(64).constant(bytes))
        }
    }

    pub fn binary(&self, opcode: LLVMOpcode, left: Value, right: Value) -> Value {
        Value(unsafe { LLVMBuildBinOp(self.raw, opcode, left.0, right.0, UNNAMED) })
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        Value(unsafe { LLVMBuildICmp(self.raw, predicate, left.0, right.0, UNNAMED) })
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(unsafe { LLVMBuildSelect(self.raw, condition.0, then.0, otherwise.0, UNNAMED) })
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(unsafe { LLVMBuildFreeze(self.raw, value.0, UNNAMED) })
    }

    /// A phi without edges.
    pub fn phi(&self, ty: Type) -> Value {
        Value(unsafe { LLVMBuildPhi(self.raw, ty.0, UNNAMED) })
    }

    pub fn is_not_zero(&self, value: Value) -> Value {
        self.compare(Predicate::LLVMIntNE, value, value.ty().zero())
    }

    /// Does nothing if the value has that type already.
    pub fn cast(&self, opcode: LLVMOpcode, value: Value, to: Type) -> Value {
        if value.ty() == to {
            value
        } else {
            Value(unsafe { LLVMBuildCast(self.raw, opcode, value.0, to.0, UNNAMED) })
        }
    }

    /// Cuts or zero-extends an integer.
    pub fn resize(&self, value: Value, to: Type) -> Value {
        Value(unsafe { LLVMBuildIntCast2(self.raw, value.0, to.0, 0, UNNAMED) })
    }

    /// A member of an aggregate or a vector.
    pub fn member(&self, of: Value, index: u64) -> Value {
        Value(unsafe {
            if of.ty().is_vector() {
                LLVMBuildExtractElement(
                    self.raw,
                    of.0,
                    self.context.int(32).constant(index as i64).0,
                    UNNAMED,
                )
            } else {
                LLVMBuildExtractValue(self.raw, of.0, index as u32, UNNAMED)
            }
        })
    }

    /// An aggregate or a vector with these members.
    pub fn assemble(&self, ty: Type, members: &[Value]) -> Value {
        members
            .iter()
            .zip(0_u32..)
            .fold(ty.undefined(), |whole, (member, index)| {
                Value(unsafe {
                    if ty.is_vector() {
                        LLVMBuildInsertElement(
                            self.raw,
                            whole.0,
                            member.0,
                            self.context.int(32).constant(index.into()).0,
                            UNNAMED,
                        )
                    } else {
                        LLVMBuildInsertValue(self.raw, whole.0, member.0, index, UNNAMED)
                    }
                })
            })
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

//! Keeps constants that point into no memory away from NVPTX's inference of address spaces.
//!
//! That pass lets such a constant take the space of whatever it is merged with. If it is merged only
//! with other constants, as in `select %c, null, undef`, the pass leaves broken IR and the linker
//! crashes. And null, converted to the shared space and back, is no longer null. A frozen constant is
//! an ordinary generic pointer to it.

use std::collections::HashMap;

use crate::llvm::{Module, Opcode, Value};

pub fn run(module: &Module<'_>) {
    let builder = module.builder();
    for function in module.definitions() {
        let mut frozen: HashMap<Value, Value> = HashMap::new();
        for address in function.instructions().into_iter().filter(is_address) {
            address.map_operands(|operand| {
                if !is_pointer(operand) || !operand.is_constant() || is_in_variable(operand) {
                    return operand;
                }
                let freeze = || builder.at_start(function).freeze(operand);
                *frozen.entry(operand).or_insert_with(freeze)
            });
        }
    }
}

/// Whether the instruction makes a pointer out of pointers.
fn is_address(instruction: &Value) -> bool {
    let merges = [
        Opcode::LLVMPHI,
        Opcode::LLVMSelect,
        Opcode::LLVMGetElementPtr,
    ];
    is_pointer(*instruction) && merges.iter().any(|&opcode| instruction.is(opcode))
}

fn is_pointer(value: Value) -> bool {
    let ty = value.ty();
    ty.is_pointer() || ty.is_vector() && ty.member(0).is_pointer()
}

fn is_in_variable(constant: Value) -> bool {
    let is_derived = constant.is_expression()
        && matches!(
            constant.expression_opcode(),
            Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast
        );
    constant.is_variable() || is_derived && is_in_variable(constant.operand(0))
}

#[cfg(test)]
mod tests {
    use crate::testing::ptx_after;

    #[test]
    fn a_choice_between_constants_can_be_merged_with_a_variable() {
        for (then, otherwise) in [("null", "undef"), ("@f", "null"), ("poison", "@f")] {
            let source = format!(
                "@v = global i32 0
                 define i1 @f(i1 %c, i1 %d) {{
                 start:
                   br i1 %c, label %choose, label %merge
                 choose:
                   %s = select i1 %d, ptr {then}, ptr {otherwise}
                   br label %merge
                 merge:
                   %p = phi ptr [%s, %choose], [@v, %start]
                   %r = icmp eq ptr %p, null
                   ret i1 %r
                 }}"
            );
            assert!(ptx_after(&source, super::run).contains(".func"));
        }
    }

    #[test]
    fn null_never_enters_the_shared_space() {
        let source = "@v = addrspace(3) global i32 undef
            define i1 @f(i1 %c, i64 %i) {
              %v = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @v to ptr), i64 %i
              %p = select i1 %c, ptr %v, ptr null
              %r = icmp eq ptr %p, null
              ret i1 %r
            }";
        assert!(ptx_after(source, |_| {}).contains("cvta.to.shared"));
        assert!(!ptx_after(source, super::run).contains("cvta.to.shared"));
    }
}

//! Keeps a branch on several 64-bit comparisons at two instructions for each.
//!
//! LLVM turns `a >= n || b >= n` into `max(a, b) >= n`, and a GPU has no 64-bit maximum. It also
//! shares the comparisons with the rare side of the branch, which holds a predicate register for each.

use crate::llvm::{Module, Opcode, Predicate, Value};

/// Fewer than this gain nothing.
const LEAST_COMPARISONS: usize = 3;

pub fn run(module: &Module<'_>) {
    let builder = module.builder();
    for block in module.definitions().into_iter().flat_map(Value::blocks) {
        let end = block.terminator();
        let mut uses: Vec<(Value, Value, &str)> = Vec::new();
        if end.is(Opcode::LLVMBr) && end.operand_count() > 1 {
            find_comparisons(end.operand(0), &mut uses);
        }
        if uses.len() < LEAST_COMPARISONS {
            continue;
        }
        for (user, comparison, relation) in uses {
            let text = format!("setp.{relation}.u64 $0, $1, $2;");
            let flag = builder.before(user).assembly(
                comparison.ty(),
                &text,
                "=b,l,l",
                &comparison.operands(),
            );
            user.replace_operand(comparison, flag);
        }
    }
}

/// The comparisons in a tree of logical operations, each with its user.
fn find_comparisons(node: Value, uses: &mut Vec<(Value, Value, &str)>) {
    let is_logical = matches!(
        node.opcode(),
        Some(Opcode::LLVMOr | Opcode::LLVMAnd | Opcode::LLVMSelect)
    );
    if !is_logical || node.users().len() != 1 {
        return;
    }
    for operand in node.operands() {
        match relation(operand) {
            Some(relation) => uses.push((node, operand, relation)),
            None => find_comparisons(operand, uses),
        }
    }
}

fn relation(value: Value) -> Option<&'static str> {
    if !value.is(Opcode::LLVMICmp) || value.operand(0).ty().int_bits() != Some(64) {
        return None;
    }
    match value.predicate() {
        Predicate::LLVMIntULT => Some("lt"),
        Predicate::LLVMIntULE => Some("le"),
        Predicate::LLVMIntUGT => Some("gt"),
        Predicate::LLVMIntUGE => Some("ge"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::ptx_after;

    #[test]
    fn checks_against_one_length_stay_comparisons() {
        let source = "define void @f(i64 %a, i64 %b, i64 %c, i64 %n, ptr %p) {
              %x = icmp uge i64 %a, %n
              %y = icmp uge i64 %b, %n
              %z = icmp ult i64 %n, %c
              %xy = or i1 %x, %y
              %any = select i1 %xy, i1 true, i1 %z
              br i1 %any, label %bad, label %done
            bad:
              store i8 1, ptr %p
              br label %done
            done:
              ret void
            }";
        assert!(ptx_after(source, |_| {}).contains("max.u64"));
        let ptx = ptx_after(source, super::run);
        assert!(!ptx.contains("max.u64"));
        assert_eq!(
            (
                ptx.matches("setp.ge.u64").count(),
                ptx.matches("setp.lt.u64").count()
            ),
            (2, 1)
        );
    }
}

//! Gives atomics the ordering that they ask for, at the scope of the device.
//!
//! NVPTX emits every `atomicrmw` as relaxed without a word, which breaks `Arc` and `Mutex`. It also
//! refuses a compiler fence, and orders everything else against the host, which is slow.

use crate::llvm::{AtomicOp, Builder, Module, Opcode, Ordering, Value};
use crate::symbols;

const SCOPE: &str = "device";
const GLOBAL_SPACE: u32 = 1;

pub fn run(module: &Module<'_>) {
    let builder = module.builder();
    for atomic in module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions)
        .filter(|instruction| instruction.is_atomic())
    {
        if atomic.is(Opcode::LLVMFence) && atomic.is_single_thread() {
            builder
                .before(atomic)
                .assembly(module.context.void(), "", "~{memory}", &[]);
            atomic.erase();
            continue;
        }
        atomic.set_scope(SCOPE);
        // On an address that may be in shared memory, ptxas waits for each 64-bit operation to learn
        // whether it must try another way. The runtime's words are never there.
        let is_global = matches!(
            atomic.opcode(),
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg)
        ) && is_runtime_source(atomic.function());
        if is_global {
            let global = module.context.pointer_in(GLOBAL_SPACE);
            atomic.set_operand(
                0,
                builder
                    .before(atomic)
                    .cast(Opcode::LLVMAddrSpaceCast, atomic.operand(0), global),
            );
        }
        if atomic.is(Opcode::LLVMAtomicRMW) {
            order(&builder, atomic, if is_global { ".global" } else { "" });
        }
    }
}

/// A kernel's entry counts as the runtime's elsewhere, but by now it holds the user's code.
fn is_runtime_source(function: Value) -> bool {
    function
        .tag(symbols::CRATE)
        .is_some_and(|name| name == symbols::RUNTIME_CRATE)
}

fn order(builder: &Builder<'_>, atomic: Value, space: &str) {
    use Ordering::{
        LLVMAtomicOrderingAcquire as Acquire, LLVMAtomicOrderingAcquireRelease as AcqRel,
        LLVMAtomicOrderingMonotonic as Relaxed, LLVMAtomicOrderingRelease as Release,
        LLVMAtomicOrderingSequentiallyConsistent as SeqCst,
    };
    let ordering = atomic.ordering();
    let semantics = match ordering {
        // The fence before a sequentially consistent operation also releases.
        Acquire | SeqCst => "acquire",
        Release => "release",
        AcqRel => "acq_rel",
        _ => return,
    };
    builder.before(atomic);
    if ordering == SeqCst {
        builder.fence(SeqCst).set_scope(SCOPE);
    }
    // An acquiring `atom` only empties the L1 cache, where a fence waits for all earlier stores.
    if let Some((operation, register)) = instruction_for(atomic) {
        let mut value = atomic.operand(1);
        if atomic.atomic_op() == AtomicOp::LLVMAtomicRMWBinOpSub {
            value = builder.binary(Opcode::LLVMSub, value.ty().zero(), value);
        }
        let (text, constraints) = (
            format!("atom.{semantics}.gpu{space}.{operation} $0, [$1], $2;"),
            format!("={register},l,{register},~{{memory}}"),
        );
        atomic.replace(builder.assembly(
            atomic.ty(),
            &text,
            &constraints,
            &[atomic.operand(0), value],
        ));
        return;
    }
    if matches!(ordering, Release | AcqRel) {
        builder.fence(AcqRel).set_scope(SCOPE);
    }
    atomic.set_ordering(Relaxed);
    if ordering != Release {
        builder.after(atomic).fence(AcqRel).set_scope(SCOPE);
    }
}

/// The operation and register class of the `atom` that does this, if there is one.
fn instruction_for(atomic: Value) -> Option<(String, char)> {
    let bits = if atomic.ty().is_pointer() {
        64
    } else {
        atomic
            .ty()
            .int_bits()
            .filter(|bits| [32, 64].contains(bits))?
    };
    let operation = match atomic.atomic_op() {
        AtomicOp::LLVMAtomicRMWBinOpXchg => "exch.b",
        AtomicOp::LLVMAtomicRMWBinOpAdd | AtomicOp::LLVMAtomicRMWBinOpSub => "add.u",
        AtomicOp::LLVMAtomicRMWBinOpAnd => "and.b",
        AtomicOp::LLVMAtomicRMWBinOpOr => "or.b",
        AtomicOp::LLVMAtomicRMWBinOpXor => "xor.b",
        AtomicOp::LLVMAtomicRMWBinOpMax => "max.s",
        AtomicOp::LLVMAtomicRMWBinOpMin => "min.s",
        AtomicOp::LLVMAtomicRMWBinOpUMax => "max.u",
        AtomicOp::LLVMAtomicRMWBinOpUMin => "min.u",
        _ => return None,
    };
    Some((
        format!("{operation}{bits}"),
        if bits == 32 { 'r' } else { 'l' },
    ))
}

#[cfg(test)]
mod tests {
    use crate::testing::ptx_after;

    /// The atomic instructions and fences of a function, in order.
    fn ordered(code: &str) -> Vec<String> {
        let ptx = ptx_after(
            &format!("define void @f(ptr %p) {{ {code} ret void }}"),
            super::run,
        );
        let words = ptx.split_whitespace().filter(|word| {
            ["atom.", "fence.", "ld.acq", "st.rel"]
                .iter()
                .any(|start| word.starts_with(start))
        });
        words
            .map(|word| word.trim_end_matches(';').to_owned())
            .collect()
    }

    #[test]
    fn orderings_reach_the_ptx_at_device_scope() {
        assert_eq!(
            ordered("atomicrmw sub ptr %p, i64 1 release"),
            ["atom.release.gpu.add.u64"]
        );
        assert_eq!(
            ordered("atomicrmw xchg ptr %p, i32 1 seq_cst"),
            ["fence.sc.gpu", "atom.acquire.gpu.exch.b32"]
        );
        assert_eq!(
            ordered("cmpxchg ptr %p, i32 0, i32 1 acquire monotonic"),
            ["atom.acquire.gpu.cas.b32"]
        );
        assert_eq!(
            ordered("load atomic i8, ptr %p seq_cst, align 1"),
            ["fence.sc.gpu", "ld.acquire.gpu.b8"]
        );
        assert!(ordered("fence syncscope(\"singlethread\") seq_cst").is_empty());
    }

    #[test]
    fn only_the_runtime_is_known_to_use_global_memory() {
        let ptx = |name: &str| {
            let code = "atomicrmw or ptr %p, i64 1 acquire  atomicrmw add ptr %p, i64 1 monotonic";
            let source =
                format!(r#"define void @f(ptr %p) "gpustd-crate"="{name}" {{ {code} ret void }}"#);
            ptx_after(&source, super::run)
        };
        let global = |ptx: String| {
            ptx.lines()
                .filter(|line| line.contains("atom.") && line.contains(".global"))
                .count()
        };
        assert_eq!(
            [crate::symbols::RUNTIME_CRATE, "app"].map(ptx).map(global),
            [2, 0]
        );
    }

    /// The linker's own functions, entries among them, belong to no crate.
    #[test]
    fn a_kernel_keeps_its_atomics_in_shared_memory() {
        let source = "@tile = addrspace(3) global i32 undef
            define ptx_kernel void @__gpustd_entry() {
              atomicrmw add ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 1 monotonic
              ret void
            }";
        let ptx = ptx_after(source, super::run);
        assert!(
            ptx.contains(".shared.add") && !ptx.contains(".global"),
            "{ptx}"
        );
    }

    #[test]
    fn narrow_operations_get_fences() {
        for (code, before, after) in [
            (
                "atomicrmw add ptr %p, i8 1 acq_rel",
                "fence.acq_rel.gpu",
                "fence.acq_rel.gpu",
            ),
            (
                "atomicrmw nand ptr %p, i32 1 seq_cst",
                "fence.sc.gpu",
                "fence.acq_rel.gpu",
            ),
            (
                "cmpxchg ptr %p, i8 0, i8 1 seq_cst seq_cst",
                "fence.sc.gpu",
                "fence.acq_rel.gpu",
            ),
        ] {
            let found = ordered(code);
            assert_eq!(
                [found[0].as_str(), &found[found.len() - 1]],
                [before, after],
                "{code}"
            );
        }
    }
}

//! Inlines and optimises kernels as nvcc would. The rest of a program is inlined sparingly, to keep
//! its assembly time down.

use std::collections::HashMap;

use super::bulk;
use crate::llvm::{Machine, Module, Opcode, Value};
use crate::{analysis, symbols};

/// A kernel is one part, and ptxas takes about a second for this many instructions.
const BUDGET: usize = 6000;
/// The depth of calls that is inlined.
const ROUNDS: usize = 24;

/// A function in this section is kept from rustc's inlining, but not from this.
const SECTION: &str = ".gpustd.inline";

/// The most locals that a pool's kernel takes in. Its own frame is made before its stack can grow.
const POOL_LOCAL_BYTES: u64 = 6 << 10;

const SIMPLIFY: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";

const OPTIMISE: &str = "correlated-propagation,reassociate,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm,loop-rotate,licm,simple-loop-unswitch),simplifycfg,\
    instcombine<no-verify-fixpoint>,loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn,sccp,bdce,\
    instcombine<no-verify-fixpoint>,correlated-propagation,constraint-elimination,memcpyopt,dse,loop-mssa(licm),adce,simplifycfg,\
    loop-unroll<O3>,sroa,infer-alignment,instcombine<no-verify-fixpoint>,loop-mssa(licm),early-cse<memssa>,simplifycfg";

/// Inlines, and leaves [`optimise`] to the caller.
pub fn run(module: &Module<'_>, machine: &Machine, bodies: &[Value]) {
    for function in module.definitions() {
        if function.section() == SECTION {
            function.remove("noinline");
            analysis::callers(function)
                .iter()
                .for_each(|call| call.remove("noinline"));
        }
    }
    let mut callees: HashMap<Value, Callee> = HashMap::new();
    let mut open: Vec<Value> = bodies.to_vec();
    for _ in 0..ROUNDS {
        open.retain(|&body| {
            bulk::close(module, body);
            module.run(SIMPLIFY, Some(machine), Some(body));
            mark_calls(module, body, &mut callees)
        });
        if open.is_empty() {
            break;
        }
        module.run("always-inline", Some(machine), None);
    }
}

pub fn optimise(module: &Module<'_>, machine: &Machine, body: Value) {
    module.run(&format!("{SIMPLIFY},{OPTIMISE}"), Some(machine), Some(body));
}

/// What is worked out once for a function, however many calls it has.
#[derive(Clone, Copy)]
struct Callee {
    size: usize,
    local_bytes: u64,
    is_allowed: bool,
}

impl Callee {
    fn new(module: &Module<'_>, function: Value) -> Self {
        let instructions = function.instructions();
        let is_recursive = instructions
            .iter()
            .any(|call| call.direct_callee() == Some(function));
        Self {
            size: instructions.len(),
            local_bytes: local_bytes(module, function),
            is_allowed: !is_recursive
                && !function.has("noinline")
                && !symbols::is_runtime(function)
                && !symbols::is_builtin(function),
        }
    }
}

fn local_bytes(module: &Module<'_>, function: Value) -> u64 {
    let locals = function.entry().instructions().into_iter();
    locals
        .filter(|local| local.is(Opcode::LLVMAlloca))
        .map(|local| module.layout().size(local.allocated_type()))
        .fold(0, u64::saturating_add)
}

/// Chooses the calls to inline in this round, the smallest first. Returns whether there are any.
fn mark_calls(module: &Module<'_>, body: Value, callees: &mut HashMap<Value, Callee>) -> bool {
    let returning = analysis::returning_blocks(body);
    let mut candidates: Vec<(usize, u64, Value)> = Vec::new();
    for call in analysis::calls_in(body) {
        let Some(callee) = analysis::defined_callee(call) else {
            continue;
        };
        let Callee {
            size,
            local_bytes,
            is_allowed,
        } = *callees
            .entry(callee)
            .or_insert_with(|| Callee::new(module, callee));
        // Even a panic's path takes small callees, so that its arguments are in plain view.
        let is_wanted = if returning.contains(&call.block()) {
            !callee.has("cold")
        } else {
            size < 40 && !callee.has("noreturn")
        };
        if is_wanted && is_allowed && !call.has("noinline") && !call.has("alwaysinline") {
            candidates.push((size, local_bytes, call));
        }
    }
    candidates.sort_by_key(|&(size, ..)| size);
    let mut total = body.instructions().len();
    let is_pool = |call: &Value| call.callee().name() == symbols::ENTER_POOL;
    if analysis::calls_in(body).iter().any(is_pool) {
        let mut room: u64 = POOL_LOCAL_BYTES.saturating_sub(local_bytes(module, body));
        candidates
            .retain(|&(_, bytes, _)| room.checked_sub(bytes).map(|rest| room = rest).is_some());
    }
    candidates.retain(|&(size, ..)| {
        total += size;
        total <= BUDGET || size <= 8
    });
    candidates
        .iter()
        .for_each(|(.., call)| call.add("alwaysinline"));
    !candidates.is_empty()
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::{after, body};

    #[test]
    fn nested_calls_are_inlined_but_not_recursion_or_panics() {
        let text = after(
            "define void @inner(ptr %p) { store i32 7, ptr %p ret void }
             define void @outer(ptr %p) { call void @inner(ptr %p) ret void }
             define void @again(ptr %p) { store volatile i32 1, ptr %p call void @again(ptr %p) ret void }
             define void @panic() noreturn { call void @llvm.trap() unreachable }
             define void @k(ptr %p, i1 %bad) {
               call void @outer(ptr %p)
               call void @again(ptr %p)
               br i1 %bad, label %fail, label %done
             fail:
               call void @panic()
               unreachable
             done:
               ret void
             }",
            |module| super::run(module, &Machine::gpu(), &[module.function("k").unwrap()]),
        );
        let k = body(&text, "k");
        assert!(
            k.contains("store i32 7")
                && k.contains("@again")
                && k.contains("@panic")
                && !k.contains("@outer")
        );
    }

    #[test]
    fn a_pools_kernel_takes_in_no_large_frame() {
        let inlines = |bytes: u64| {
            let source = format!(
                r#"declare void @__gpustd_enter_pool() declare void @sink(ptr)
                 define void @item() noinline section ".gpustd.inline" {{
                   %a = alloca [{bytes} x i8] call void @sink(ptr %a) ret void
                 }}
                 define void @k() {{ call void @__gpustd_enter_pool() call void @item() noinline ret void }}"#
            );
            let text = after(&source, |module| {
                super::run(module, &Machine::gpu(), &[module.function("k").unwrap()]);
            });
            !body(&text, "k").contains("@item")
        };
        assert!(inlines(1000) && !inlines(super::POOL_LOCAL_BYTES + 1));
    }
}

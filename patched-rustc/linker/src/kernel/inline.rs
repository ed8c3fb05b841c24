//! Inlines and optimises kernels as nvcc would. The rest of a program is inlined sparingly, to keep
//! its assembly time down.

use std::collections::{HashMap, HashSet};

use super::bulk;
use super::natural::{self, Nest};
use crate::llvm::{Block, Machine, Module, Opcode, Value};
use crate::{analysis, induction, symbols};

/// A kernel is one part, and ptxas takes about a second for this many instructions.
const BUDGET: usize = 6000;
/// Tiles stay in registers only if nothing is called. Most of that code is for other architectures, and goes later.
const TILES_BUDGET: usize = 1_000_000;
/// The depth of calls that is inlined.
const ROUNDS: usize = 24;

/// A callee of fewer instructions is inlined wherever it is called.
const SMALL: usize = 40;

/// A function in this section is kept from rustc's inlining, but not from this.
const SECTION: &str = ".gpustd.inline";

/// The most locals that a pool's kernel takes in. Its own frame is made before its stack can grow.
const POOL_LOCAL_BYTES: u64 = 6 << 10;

const SIMPLIFY: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";

const SHAPE_LOOPS: &str = "correlated-propagation,reassociate,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm,loop-rotate,licm,simple-loop-unswitch),simplifycfg,\
    instcombine<no-verify-fixpoint>";

const COUNT_LOOPS: &str = "loop(indvars,loop-deletion,loop-unroll-full)";

const OPTIMISE: &str = "sroa,gvn,sccp,bdce,\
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
    if analysis::is_pool(body) {
        // An inlined `next` makes an `Option` and tests it again, which hides a loop's shape. The pass that
        // removes this does nothing if it knows that the target is a GPU.
        module.run("jump-threading", None, Some(body));
    }
    module.run(
        &format!("{SIMPLIFY},{SHAPE_LOOPS}"),
        Some(machine),
        Some(body),
    );
    induction::guarded(module, machine, body, COUNT_LOOPS);
    module.run(OPTIMISE, Some(machine), Some(body));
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
            local_bytes: analysis::local_bytes(module, function),
            is_allowed: !is_recursive
                && !function.has("noinline")
                && !symbols::is_runtime(function)
                && !symbols::is_builtin(function),
        }
    }
}

/// The blocks that neither lead to a panic nor follow one that was caught.
fn usual_blocks(function: Value) -> HashSet<Block> {
    let returning: HashSet<Block> = analysis::returning_blocks(function);
    let (mut usual, mut pending) = (HashSet::new(), vec![function.entry()]);
    while let Some(block) = pending.pop() {
        if returning.contains(&block) && usual.insert(block) {
            let end: Value = block.terminator();
            let ways: usize = if end.is(Opcode::LLVMInvoke) {
                1
            } else {
                usize::MAX
            };
            pending.extend(end.successors().into_iter().take(ways));
        }
    }
    usual
}

/// While a call in a loop over items fits in the `room`, larger calls outside wait for a later round. rayon
/// often runs the same closure there for a first or last item.
fn put_items_first(body: Value, candidates: &mut Vec<(usize, u64, Value)>, room: usize) {
    /// The kernel's own loops go over shares, and over the leaves of each.
    const OWN_LOOPS: usize = 2;

    let nests: Vec<Nest> = natural::all(body);
    let is_per_item = |call: Value| {
        let around = nests
            .iter()
            .filter(|nest| nest.members.contains(&call.block()));
        around.count() > OWN_LOOPS
    };
    let is_first = |&(size, bytes, call): &(usize, u64, Value)| {
        size <= room && bytes <= POOL_LOCAL_BYTES / 8 && is_per_item(call)
    };
    if candidates.iter().any(is_first) {
        candidates.retain(|&(size, _, call)| size < SMALL || is_per_item(call));
    }
}

/// Chooses the calls to inline in this round, the smallest first. Returns whether there are any.
fn mark_calls(module: &Module<'_>, body: Value, callees: &mut HashMap<Value, Callee>) -> bool {
    let usual: HashSet<Block> = usual_blocks(body);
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
        let is_wanted = if usual.contains(&call.block()) {
            !callee.has("cold")
        } else {
            size < SMALL && !callee.has("noreturn")
        };
        if is_wanted && is_allowed && !call.has("noinline") && !call.has("alwaysinline") {
            candidates.push((size, local_bytes, call));
        }
    }
    candidates.sort_by_key(|&(size, ..)| size);
    let mut total = body.instructions().len();
    if analysis::is_pool(body) {
        put_items_first(body, &mut candidates, BUDGET.saturating_sub(total));
        let mut room: u64 = POOL_LOCAL_BYTES.saturating_sub(analysis::local_bytes(module, body));
        candidates
            .retain(|&(_, bytes, _)| room.checked_sub(bytes).map(|rest| room = rest).is_some());
    }
    let budget: usize = body.tag(symbols::TILES).map_or(BUDGET, |_| TILES_BUDGET);
    candidates.retain(|&(size, ..)| {
        total += size;
        total <= budget || size <= 8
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
    fn a_pools_kernel_spends_its_budget_on_the_loop_over_items() {
        let stores = |value: u32, count: usize| {
            format!("store volatile i32 {value}, ptr %p\n").repeat(count)
        };
        let source = format!(
            "declare void @__gpustd_enter_pool()
             declare void @may_panic()
             declare i32 @personality(...)
             declare i1 @again()
             define void @last(ptr %p) {{ {} ret void }}
             define void @item(ptr %p) {{ {} ret void }}
             define void @caught(ptr %p) {{ {} ret void }}
             define void @k(ptr %p) personality ptr @personality {{
               call void @__gpustd_enter_pool() br label %shares
             shares: call i1 @again() br label %leaves
             leaves: invoke void @may_panic() to label %items unwind label %pad
             pad: landingpad {{ ptr, i32 }} catch ptr null call void @caught(ptr %p) ret void
             items: call void @item(ptr %p) %a = call i1 @again() br i1 %a, label %items, label %after
             after: call void @last(ptr %p) %b = call i1 @again() br i1 %b, label %leaves, label %next
             next: %c = call i1 @again() br i1 %c, label %shares, label %done
             done: ret void
             }}",
            stores(1, 3000),
            stores(2, 4000),
            stores(3, 100),
        );
        let text = after(&source, |module| {
            super::run(module, &Machine::gpu(), &[module.function("k").unwrap()])
        });
        let calls = ["@last", "@item", "@caught"].map(|name| body(&text, "k").contains(name));
        assert_eq!(calls, [true, false, true]);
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

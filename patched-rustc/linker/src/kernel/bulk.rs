//! Keeps std's bulk operations out of code that cannot use them.
//!
//! std asks a *gate* before it gives a large job to a grid. The answer needs a context, and on a lane it is
//! always no. Here a gate that can never open becomes that constant, and what lies behind it goes away.

use std::collections::HashSet;

use super::computing;
use crate::llvm::{Module, Opcode, Value};
use crate::lower::TIDY;
use crate::{analysis, symbols};

/// What the runtime defines for core and alloc starts with this.
const PREFIX: &str = "gpustd.bulk.";

const GATE: &str = "gpustd.bulk.is_open";

/// Behind this gate, lanes use the heap in place of the global allocator.
const HEAP_GATE: &str = "gpustd.bulk.is_heap_open";

/// `memcmp`, with a gate of its own inside.
const COMPARE: &str = "gpustd.bulk.compare";

/// Whether [`prepare`] may give this its first caller.
pub fn is_hook(global: Value) -> bool {
    global.name() == COMPARE
}

/// Decides what the whole program may use. Only what the program reaches must be left in the module.
pub fn prepare(module: &Module<'_>) {
    // Without `main`, there are only kernels.
    let has_threads: bool = symbols::runtime(module, "main").is_ok();
    let is_default_allocator = |function: &Value| function.name().ends_with("___rdl_dealloc");
    let has_plain_heap: bool = module.definitions().iter().any(is_default_allocator);
    let mut closed: Vec<Value> = Vec::new();
    if !has_threads {
        closed.extend(analysis::calls_to(module, GATE));
    }
    if !has_threads || !has_plain_heap {
        closed.extend(analysis::calls_to(module, HEAP_GATE));
    }
    let functions: HashSet<Value> = closed.iter().map(|call| call.function()).collect();
    closed.into_iter().for_each(say_no);
    for function in functions {
        module.run(TIDY, None, Some(function));
    }
    if let Some(compare) = module.function(COMPARE).filter(|_| has_threads) {
        let calls = ["memcmp", "bcmp"].map(|name| analysis::calls_to(module, name));
        for call in calls.concat() {
            if call.signature() == compare.content_type() && may_be_long(call) {
                redirect(call, compare);
            }
        }
    }
}

/// A local is left alone too, since giving it to other lanes would move it to the data stack.
fn may_be_long(comparison: Value) -> bool {
    /// Less than this is not worth a grid.
    const SHORT_BYTES: i64 = 16 << 10;
    let is_local = |side: u32| analysis::base_of(comparison.operand(side)).is(Opcode::LLVMAlloca);
    let (function, bytes) = (comparison.function(), comparison.operand(2).as_int());
    bytes.is_none_or(|bytes| bytes >= SHORT_BYTES)
        && !(is_local(0) || is_local(1))
        && !(symbols::is_runtime(function) || symbols::is_builtin(function))
}

fn redirect(call: Value, callee: Value) {
    call.replace_operand(call.callee(), callee);
}

fn say_no(gate: Value) {
    gate.replace(gate.ty().zero());
}

/// Closes the gates in `function`. Returns whether there were any.
pub fn close(module: &Module<'_>, function: Value) -> bool {
    let mut has_closed = false;
    for call in analysis::calls_in(function) {
        match call.direct_callee().map(Value::name).as_deref() {
            Some(GATE | HEAP_GATE) => say_no(call),
            Some(COMPARE) => redirect(call, module.declare("memcmp", call.signature())),
            _ => continue,
        }
        has_closed = true;
    }
    has_closed
}

/// A kernel that only computes must not come to need a context through a function that was not inlined
/// into it. So such a function does without bulk operations, on threads too.
pub fn spare_computing_kernels(module: &Module<'_>, bodies: &[Value]) {
    let mut hooks: HashSet<Value> = module.definitions().into_iter().collect();
    hooks.retain(|function| function.name().starts_with(PREFIX));
    for &body in bodies {
        close(module, body);
        let (mut seen, returning) = (hooks.clone(), analysis::returning_blocks(body));
        let mut calls: Vec<Value> = analysis::calls_in(body);
        calls.retain(|call| returning.contains(&call.block()));
        if calls
            .iter()
            .all(|&call| computing::computes(call, &mut seen))
        {
            for &function in seen.difference(&hooks) {
                if close(module, function) {
                    module.run(TIDY, None, Some(function));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    const RUNTIME: &str = "
        declare ptr @__gpustd_context()  declare i32 @memcmp(ptr, ptr, i64)
        define i1 @gpustd.bulk.is_open() { call ptr @__gpustd_context() ret i1 true }
        define i1 @gpustd.bulk.is_heap_open() { call ptr @__gpustd_context() ret i1 true }
        define i32 @gpustd.bulk.compare(ptr, ptr, i64) { call ptr @__gpustd_context() ret i32 0 }
        define void @gpustd.bulk.work() { call ptr @__gpustd_context() ret void }
        define void @plain() {
          %open = call i1 @gpustd.bulk.is_open()  br i1 %open, label %yes, label %no
          yes: call void @gpustd.bulk.work() ret void
          no: ret void
        }
        define i1 @frees() { %open = call i1 @gpustd.bulk.is_heap_open()  ret i1 %open }";

    const MAIN: &str = "define void @main() { ret void }";

    fn prepared(more: &str) -> String {
        after(&format!("{RUNTIME} {more}"), super::prepare)
    }

    #[test]
    fn an_image_of_kernels_has_no_bulk_operations() {
        assert!(!body(&prepared(""), "plain").contains("bulk"));
        assert!(body(&prepared(MAIN), "plain").contains("bulk.work"));
    }

    #[test]
    fn lanes_stand_in_only_for_the_default_allocator() {
        assert!(body(&prepared(MAIN), "frees").contains("ret i1 false"));
        let default = format!("{MAIN} define void @_RN___rdl_dealloc() {{ ret void }}");
        assert!(body(&prepared(&default), "frees").contains("is_heap_open"));
    }

    #[test]
    fn only_a_comparison_that_may_be_long_can_have_a_grid() {
        let text = prepared(&format!(
            "{MAIN} define void @f(ptr %a, ptr %b, i64 %n) {{
               %local = alloca [8 x i8]
               call i32 @memcmp(ptr %a, ptr %b, i64 %n)
               call i32 @memcmp(ptr %a, ptr %b, i64 100)
               call i32 @memcmp(ptr %local, ptr %b, i64 %n)
               ret void
             }}"
        ));
        assert_eq!(body(&text, "f").matches("bulk.compare").count(), 1);
    }

    #[test]
    fn a_callee_loses_its_gates_only_to_a_kernel_that_computes() {
        let callee = |more: &str| {
            let source =
                format!("{RUNTIME} define void @k() {{ call void @plain() {more} ret void }}");
            let text = after(&source, |module| {
                super::spare_computing_kernels(module, &[module.function("k").unwrap()]);
            });
            body(&text, "plain").to_owned()
        };
        assert!(!callee("").contains("bulk"));
        assert!(callee("call ptr @__gpustd_context()").contains("bulk.work"));
    }
}

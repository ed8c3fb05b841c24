//! Finds the kernels whose code needs a real thread, so that rayon can keep them off the lanes.
//!
//! A closure that asks for its thread's index may use it to choose memory that no other thread uses.
//! There are far more lanes than indices, so such a closure is marked, and runs on the pool's threads.

use std::collections::HashSet;

use crate::llvm::{Module, Opcode, Predicate, Type, Value};
use crate::{analysis, symbols};

/// `void ()`: a kernel that can reach this is bound. Nothing defines it.
const BIND: &str = "__gpustd_bind_to_thread";
/// `void ()`: if anything calls this, every kernel is bound. Nothing defines it.
const BIND_ALL: &str = "__gpustd_bind_all_to_threads";
/// `i32 (i32)`: whether the kernel with this number is bound. This pass defines it.
const QUERY: &str = "__gpustd_is_thread_bound";

/// No lane of a pool runs a function in this section, so a mark counts only up to there.
const SECTION: &str = ".gpustd.thread";

/// `bodies` are in the order of their kernels' numbers, which start at 1.
pub fn run(module: &Module<'_>, bodies: &[Value]) {
    let [marks, wide_marks] = [BIND, BIND_ALL].map(|name| analysis::calls_to(module, name));
    if let Some(query) = module.function(QUERY) {
        let bound: HashSet<Value> = match wide_marks.is_empty() {
            true => reaching(module, marks.clone()),
            false => bodies.iter().copied().collect(),
        };
        let (builder, number) = (module.builder(), query.parameters()[0]);
        builder.at_end(query.append_block());
        let mut answer: Value = module.context.int(1).zero();
        for (_, own) in std::iter::zip(bodies, 1..).filter(|(body, _)| bound.contains(body)) {
            let is_own = builder.compare(Predicate::LLVMIntEQ, number, number.ty().constant(own));
            answer = builder.binary(Opcode::LLVMOr, answer, is_own);
        }
        builder.ret(Some(builder.resize(answer, number.ty())));
        query.set_tag(symbols::CRATE, symbols::RUNTIME_CRATE);
    }
    marks.into_iter().chain(wide_marks).for_each(Value::erase);
}

/// The functions that can lead to one of `calls`. A call through a pointer may go to any function of
/// its type, except that of destructors: that would join nearly every function to every other.
fn reaching(module: &Module<'_>, mut calls: Vec<Value>) -> HashSet<Value> {
    if calls.is_empty() {
        return HashSet::new();
    }
    let destructor: Type = module.context.void().function(&[module.context.pointer()]);
    let mut indirect: Vec<Value> = analysis::indirect_calls(module);
    indirect.retain(|call| call.signature() != destructor);
    loop {
        let found: HashSet<Value> =
            analysis::spread_to_callers(calls.clone(), |call| call.function().section() != SECTION);
        let targets = found.iter().filter(|function| function.is_address_taken());
        let types: HashSet<Type> = targets.map(|function| function.content_type()).collect();
        let before: usize = calls.len();
        calls.extend(indirect.extract_if(.., |call| types.contains(&call.signature())));
        if calls.len() == before {
            return found;
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    /// The numbers that the query compares with, or its constant answer.
    fn query(more: &str) -> String {
        let source = format!(
            "declare void @__gpustd_bind_to_thread() declare void @__gpustd_bind_all_to_threads()
             declare i32 @__gpustd_is_thread_bound(i32)
             @table = constant [2 x ptr] [ptr @index, ptr @job]
             define i64 @index() {{ call void @__gpustd_bind_to_thread() ret i64 0 }}
             define void @job(ptr %p) {{ call i64 @index() ret void }}
             define void @direct() {{ call i64 @index() ret void }}
             define void @by_pointer(ptr %f) {{ call i64 %f() ret void }}
             define void @drops(ptr %f) {{ call void %f(ptr %f) ret void }}
             define void @other_type(ptr %f) {{ call i8 %f() ret void }}
             define void @hidden() section \".gpustd.thread\" {{ call i64 @index() ret void }}
             define void @past_hidden() {{ call void @hidden() ret void }}
             {more}"
        );
        let text = after(&source, |module| {
            let bodies = ["direct", "by_pointer", "drops", "other_type", "past_hidden"];
            super::run(module, &bodies.map(|name| module.function(name).unwrap()));
        });
        assert!(!text.contains("call void @__gpustd_bind"), "{text}");
        let tests = body(&text, super::QUERY).lines();
        tests
            .filter(|line| line.contains("icmp"))
            .filter_map(|line| line.chars().last())
            .collect()
    }

    #[test]
    fn a_kernel_is_bound_if_it_can_reach_a_mark() {
        assert_eq!(query(""), "12");
    }

    #[test]
    fn the_wide_mark_binds_every_kernel() {
        let marked = "define void @f() { call void @__gpustd_bind_all_to_threads() ret void }";
        assert_eq!(query(marked), "12345");
    }
}

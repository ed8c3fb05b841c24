//! Checks the depth of the hardware call stack, whose overflow the driver does not even report.
//!
//! Checks go into enough functions that the stack grows by at most `UNCHECKED_BYTES` between two of
//! them. A function that finds the stack full calls itself again through the runtime, which makes room.

use std::collections::{HashMap, HashSet};

use gpustd_hostcall_protocol::abi::CALL_LIMIT_OFFSET;

use super::data_stack::PRIVATE_BYTES;
use super::{in_context, placeholder};
use crate::llvm::{Builder, Module, Predicate, Type, Value};
use crate::{Error, analysis, symbols};

/// The launcher keeps twice this free below the limit: for the estimate's error, the frame of the
/// function that checks, and the runtime's own calls.
const UNCHECKED_BYTES: u64 = 2560;
/// The most that an indirect call may use without a check.
const INDIRECT_BYTES: u64 = 1024;

/// A function that is seldom called checks from this depth on, so that its callers need not.
const COLD_BYTES: u64 = 512;

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    let mut functions = module.definitions();
    // The choice must not depend on the order of the inputs, or edits would change other parts.
    functions.sort_by_cached_key(|function| function.name());
    let mut planner = Planner::default();
    for &function in &functions {
        planner.visit(module, function);
    }
    let deeper = symbols::runtime(module, "__gpustd_call_deeper")?;
    let mut detours: HashMap<Type, Value> = HashMap::new();
    for function in functions
        .into_iter()
        .filter(|function| planner.checked.contains(function))
    {
        let signature = function.content_type();
        add_check(
            module,
            function,
            *detours
                .entry(signature)
                .or_insert_with(|| detour(module, signature, deeper)),
        );
    }
    Ok(())
}

#[derive(Default)]
struct Planner {
    /// The bytes that a call may use before the next check. None while the function is being visited.
    depths: HashMap<Value, Option<u64>>,
    checked: HashSet<Value>,
}

impl Planner {
    fn visit(&mut self, module: &Module<'_>, function: Value) -> u64 {
        // The runtime has no context at times, and the others must be callable without one.
        let may_check = !symbols::is_runtime(function)
            && !symbols::is_builtin(function)
            && function.tag(symbols::KERNEL_BODY).is_none();
        match self.depths.get(&function) {
            Some(&Some(depth)) => return depth,
            Some(None) => {
                self.checked.extend(may_check.then_some(function));
                return 0;
            }
            None => self.depths.insert(function, None),
        };
        let instructions = function.instructions();
        let mut below: u64 = 0;
        for &call in instructions
            .iter()
            .filter(|instruction| instruction.is_call())
        {
            below = below.max(match analysis::defined_callee(call) {
                // The runtime's calls are shallow, and have their own allowance.
                Some(callee) if symbols::is_runtime(callee) => 0,
                Some(callee) => self.visit(module, callee),
                None if call.is_indirect_call() => INDIRECT_BYTES,
                None => 0,
            });
        }
        // Only ptxas knows a frame's size. Saved registers take up to 176 bytes; spills grow with the function.
        let locals: u64 = analysis::local_bytes(module, function).min(PRIVATE_BYTES);
        let frame = (48 + instructions.len() as u64).min(176 + instructions.len() as u64 / 8);
        let frame = (frame + locals).min(INDIRECT_BYTES);
        let limit = if function.has("cold") {
            COLD_BYTES
        } else if function.is_address_taken() {
            INDIRECT_BYTES
        } else {
            UNCHECKED_BYTES - INDIRECT_BYTES
        };
        if may_check && frame + below > limit {
            self.checked.insert(function);
        }
        let depth = if self.checked.contains(&function) {
            frame
        } else {
            frame + below
        };
        self.depths.insert(function, Some(depth));
        depth
    }
}

/// Returns what `call`, just built, returned, and unwinds if it did.
fn forward(module: &Module<'_>, builder: &Builder<'_>, result: Value, unwound: Value) {
    placeholder(
        module,
        builder,
        symbols::SET_UNWOUND,
        module.context.void(),
        &[unwound],
    );
    builder.ret(Some(result));
}

fn unwound(module: &Module<'_>, builder: &Builder<'_>) -> Value {
    placeholder(
        module,
        builder,
        symbols::UNWOUND,
        module.context.int(1),
        &[],
    )
}

fn add_check(module: &Module<'_>, function: Value, detour: Value) {
    let (builder, word) = (module.builder(), module.context.int(64));
    let full = function.append_block();
    let body = builder.prologue(function);
    let limit = builder.load(word, in_context(module, &builder, CALL_LIMIT_OFFSET.into()));
    let pointer = placeholder(module, &builder, symbols::CALL_STACK_POINTER, word, &[]);
    builder.branch_rarely(
        builder.compare(Predicate::LLVMIntULT, pointer, limit),
        full,
        body,
    );
    let result = builder
        .at_end(full)
        .call(detour, &[vec![function], function.parameters()].concat());
    forward(module, &builder, result, unwound(module, &builder));
}

/// Builds `(callee, arguments..) -> result`, which passes them through the data stack to a thunk that
/// the runtime calls with room.
fn detour(module: &Module<'_>, signature: Type, deeper: Value) -> Value {
    let (context, layout, builder) = (module.context, module.layout(), module.builder());
    let inputs: Vec<Type> = [vec![context.pointer()], signature.parameters()].concat();
    let result = signature.result();
    let output = if result.is_void() {
        context.int(8)
    } else {
        result
    };
    let record = context.structure(&[&inputs[..], &[output, context.int(1)]].concat());
    let field =
        |base: Value, index: usize| builder.offset(base, layout.offset(record, index as i64));
    let name = format!(
        "{:016x}",
        xxhash_rust::xxh3::xxh3_64(signature.text().as_bytes())
    );

    let thunk = module.add_function(
        &format!("deeper_thunk_{name}"),
        context.void().function(&[context.pointer()]),
    );
    builder.at_end(thunk.append_block());
    let base = thunk.parameters()[0];
    let values: Vec<Value> = inputs
        .iter()
        .enumerate()
        .map(|(index, &ty)| builder.load(ty, field(base, index)))
        .collect();
    let returned = builder.call_as(signature, values[0], &values[1..]);
    builder.store(unwound(module, &builder), field(base, inputs.len() + 1));
    if !result.is_void() {
        builder.store(returned, field(base, inputs.len()));
    }
    builder.ret(None);

    let detour = module.add_function(&format!("deeper_{name}"), result.function(&inputs));
    detour.add("noinline");
    // Not the runtime's, so that its frame, which may be large, is checked for overflow.
    detour.set_tag(symbols::CRATE, "gpustd_linker");
    let base = builder.at_end(detour.append_block()).alloca(record);
    for (index, value) in detour.parameters().into_iter().enumerate() {
        builder.store(value, field(base, index));
    }
    let call = builder.call(deeper, &[thunk, base]);
    let returned = if result.is_void() {
        call
    } else {
        builder.load(result, field(base, inputs.len()))
    };
    forward(
        module,
        &builder,
        returned,
        builder.load(context.int(1), field(base, inputs.len() + 1)),
    );
    detour
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn cycles_indirect_callers_and_long_chains_are_checked_but_leaves_are_not() {
        let chain: String = (0..60)
            .map(|n| {
                format!(
                    "define void @c{n}() {{ call void @c{}() ret void }}\n",
                    n + 1
                )
            })
            .collect();
        let text = after(
            &format!(
                "@table = constant [2 x ptr] [ptr @leaf, ptr @relay]
                 define void @__gpustd_call_deeper(ptr %t, ptr %f) {{ ret void }}
                 define void @leaf() {{ ret void }}
                 define void @relay(ptr %f) {{ call void %f() ret void }}
                 define i64 @ping(i64 %n) {{ %r = call i64 @pong(i64 %n) ret i64 %r }}
                 define i64 @pong(i64 %n) {{ %r = call i64 @ping(i64 %n) ret i64 %r }}
                 define void @c60() {{ ret void }} {chain}"
            ),
            |module| super::run(module).unwrap(),
        );
        let checked = |name: &str| body(&text, name).contains("@__gpustd_call_stack_pointer");
        assert!(checked("ping") && checked("relay") && !checked("pong") && !checked("leaf"));
        assert!((1..=3).contains(&(0..60).filter(|n| checked(&format!("c{n}"))).count()));
    }
}

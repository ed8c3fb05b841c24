//! Runs the functions that a program wants run before `main`, and at its exit.

use std::collections::HashSet;

use crate::llvm::{Builder, Module, Value};
use crate::{Error, analysis, symbols};

/// The C library's sources of what a constructor's parameters get.
const ARGUMENTS: [&str; 3] = ["gpustd_argc", "gpustd_argv", "gpustd_envp"];
/// The C library's functions that register a handler, and the one that runs them.
const AT_EXIT: &str = "atexit";
const REGISTER: &str = "__cxa_atexit";
const RUN_HANDLERS: &str = "gpustd_run_exit_handlers";

/// The priority of a section whose name has none.
const LAST: u32 = 65536;

/// Where a section's functions stand in their array, if it has this name or, with priorities reversed, the old one.
fn priority(section: &str, array: &str, old: &str) -> Option<u32> {
    let number = |name: &str| match section.strip_prefix(name)? {
        "" => Some(LAST),
        rest => rest.strip_prefix('.')?.parse().ok(),
    };
    number(array).or(number(old).map(|number| (LAST - 1).checked_sub(number).unwrap_or(LAST)))
}

/// The functions in the sections that `rank` ranks, in that order.
fn listed<R: Ord>(module: &Module<'_>, rank: impl Fn(&str) -> Option<R>) -> Vec<Value> {
    let mut lists: Vec<(R, Value)> = (module.variables().into_iter())
        .filter_map(|variable| Some((rank(&variable.section())?, variable.initialiser()?)))
        .collect();
    lists.sort_by(|a, b| a.0.cmp(&b.0));
    let mut functions: Vec<Value> = Vec::new();
    for (_, list) in lists {
        list.for_each_global(&mut |global| {
            functions.extend(global.is_function().then_some(global))
        });
    }
    functions
}

/// `kernels` are what an image without `main` offers.
pub fn run(module: &Module<'_>, kernels: &[Value]) -> Result<(), Error> {
    let constructors: Vec<Value> = listed(module, |section| match section {
        ".preinit_array" => Some(None),
        _ => priority(section, ".init_array", ".ctors").map(Some),
    });
    let destructors: Vec<Value> =
        listed(module, |section| priority(section, ".fini_array", ".dtors"));
    let Ok(main) = symbols::runtime(module, "main") else {
        return check_unneeded(&constructors, kernels);
    };
    let builder: Builder<'_> = module.builder();
    builder.at_start(main);
    // Handlers run last first, so those that the program registers come before these.
    for destructor in destructors {
        builder.call(symbols::runtime(module, AT_EXIT)?, &[destructor]);
    }
    for constructor in constructors {
        let mut sources = ARGUMENTS.into_iter();
        let mut arguments: Vec<Value> = Vec::new();
        for ty in constructor.content_type().parameters() {
            let source: Option<Value> = sources
                .next()
                .map(|name| symbols::runtime(module, name))
                .transpose()?;
            let source: Value = source
                .filter(|source| source.content_type().result() == ty)
                .ok_or_else(|| {
                    Error::unsupported(constructor, "parameters that no constructor gets")
                })?;
            arguments.push(builder.call(source, &[]));
        }
        builder.call(constructor, &arguments);
    }
    Ok(())
}

/// Nothing runs the constructors of an image of kernels. That is harmless unless a kernel would see what they did.
fn check_unneeded(constructors: &[Value], kernels: &[Value]) -> Result<(), Error> {
    const OWN: [&str; 5] = ["std::", "core::", "alloc::", "gpustd_", symbols::PREFIX];
    if constructors.is_empty() {
        return Ok(());
    }
    let seen: HashSet<Value> = reachable(kernels);
    let is_shared = |global: &&Value| {
        let name: String = symbols::demangle(&global.name());
        let is_own: bool = OWN
            .iter()
            .any(|start| name.trim_start_matches('<').starts_with(start));
        global.is_variable() && !global.is_read_only() && !is_own && seen.contains(global)
    };
    match reachable(constructors)
        .iter()
        .filter(is_shared)
        .min_by_key(|global| global.name())
    {
        Some(&variable) => Err(Error::Constructor(symbols::describe(variable))),
        None => Ok(()),
    }
}

fn reachable(roots: &[Value]) -> HashSet<Value> {
    let (mut found, mut pending): (HashSet<Value>, Vec<Value>) = (HashSet::new(), roots.to_vec());
    while let Some(global) = pending.pop() {
        if found.insert(global) && !global.is_declaration() {
            let mentions: Vec<Value> = match global.is_function() {
                true => global
                    .instructions()
                    .into_iter()
                    .flat_map(Value::operands)
                    .collect(),
                false => global.initialiser().into_iter().collect(),
            };
            for constant in mentions.into_iter().filter(|value| value.is_constant()) {
                constant.for_each_global(&mut |other| pending.push(other));
            }
        }
    }
    found
}

/// Running handlers takes an indirect call, which other programs should not pay for. Dead code must be gone.
pub fn drop_unused_exit_handlers(module: &Module<'_>) {
    if module.function(REGISTER).is_none() {
        analysis::calls_to(module, RUN_HANDLERS)
            .into_iter()
            .for_each(Value::erase);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn constructors_run_by_priority_and_get_their_arguments() {
        let text = after(
            r#"@0 = constant ptr @last, section ".init_array"
               @1 = constant ptr @third, section ".ctors.65435"
               @2 = constant [2 x ptr] [ptr @second, ptr null], section ".init_array.00099"
               @3 = constant ptr @first, section ".preinit_array"
               @4 = constant ptr @end, section ".fini_array"
               define void @first() { ret void } define void @second(i32 %n) { ret void }
               define void @third() { ret void } define void @last() { ret void } define void @end() { ret void }
               define i32 @gpustd_argc() { ret i32 1 } define i32 @atexit(ptr %f) { ret i32 0 }
               define i32 @main() { ret i32 0 }"#,
            |module| super::run(module, &[]).unwrap(),
        );
        let called: Vec<_> = body(&text, "main")
            .split('@')
            .skip(2)
            .map(|rest| rest.split(['(', ')']).next().unwrap())
            .collect();
        assert_eq!(
            called,
            [
                "atexit",
                "end",
                "first",
                "gpustd_argc",
                "second",
                "third",
                "last"
            ]
        );
    }

    #[test]
    fn a_kernel_must_not_need_a_constructor() {
        let source = r#"@0 = constant ptr @fill, section ".init_array" @registry = global i32 0
            define void @fill() { store i32 1, ptr @registry ret void }
            define void @reads() { load i32, ptr @registry ret void } define void @other() { ret void }"#;
        after(source, |module| {
            let run = |name| super::run(module, &[module.function(name).unwrap()]);
            assert!(run("other").is_ok());
            assert!(run("reads").unwrap_err().to_string().contains("`registry`"));
        });
    }
}

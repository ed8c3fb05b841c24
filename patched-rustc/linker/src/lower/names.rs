//! Gives every definition a name that PTX accepts and that an edit elsewhere does not change.
//!
//! A part whose text is unchanged comes from the caches. rustc numbers and hashes local symbols by
//! their module, so those suffixes go, and anonymous constants are named by their contents.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::Xxh3;

use crate::llvm::{KERNEL_CONVENTION, Module, Value};
use crate::symbols;

/// Identifiers that PTX or NVPTX use themselves, or begin their own with.
const RESERVED: [&str; 8] = [
    "WARP_SZ",
    "prototype_",
    "func_retval",
    "param",
    "retval",
    "temp_param",
    "function_name",
    "inlined_at",
];

pub fn run(module: &Module<'_>) {
    let mut digests: HashMap<Value, u64> = HashMap::new();
    let is_fixed = |global: Value| {
        global.name().starts_with(symbols::PREFIX)
            || global.is_function() && global.convention() == KERNEL_CONVENTION
    };
    let (fixed, mut globals): (Vec<Value>, Vec<Value>) = module
        .globals()
        .into_iter()
        .partition(|&global| global.is_declaration() || is_fixed(global));
    // Of several copies of a function, the sysroot's keeps the plain name.
    globals.sort_by_cached_key(|global| {
        global.is_function().then(|| {
            (
                global.tag(symbols::SYSROOT).is_none(),
                symbols::crate_of(*global),
            )
        })
    });
    let wanted: Vec<String> = globals
        .iter()
        .map(|&global| {
            if is_anonymous(global) {
                format!("c${:016x}", digest(module, global, &mut digests))
            } else {
                symbol(&global.name())
            }
        })
        .collect();
    globals.iter().for_each(|global| global.set_name(""));
    let mut taken: HashSet<String> = fixed.into_iter().map(Value::name).collect();
    let mut copies: HashMap<&str, u32> = HashMap::new();
    for (global, wanted) in globals.into_iter().zip(&wanted) {
        let mut name = wanted.clone();
        while !taken.insert(name.clone()) {
            name = format!(
                "{wanted}${}",
                copies
                    .entry(wanted)
                    .and_modify(|count| *count += 1)
                    .or_insert(1)
            );
        }
        global.set_name(&name);
    }
}

fn is_anonymous(global: Value) -> bool {
    global.is_variable() && global.is_anonymous() && global.is_read_only()
}

/// Whether a kernel's entry can have exactly this name.
pub fn is_valid_entry(name: &str) -> bool {
    name.len() > usize::from(name.starts_with('_'))
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !RESERVED.iter().any(|reserved| {
            name.strip_prefix(reserved)
                .is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))
        })
}

/// A valid identifier for `name`. Unmangled names get a prefix, so none is a keyword or one of libc's.
pub fn symbol(mut name: &str) -> String {
    while let Some((rest, _)) = name
        .rsplit_once('.')
        .filter(|(_, suffix)| *suffix == "llvm" || suffix.bytes().all(|byte| byte.is_ascii_digit()))
    {
        name = rest;
    }
    let prefix = if name.starts_with("_ZN") || name.starts_with("_R") {
        ""
    } else {
        "s$"
    };
    prefix
        .chars()
        .chain(name.chars().map(|letter| {
            if letter.is_ascii_alphanumeric() || letter == '_' {
                letter
            } else {
                '$'
            }
        }))
        .collect()
}

fn digest(module: &Module<'_>, variable: Value, digests: &mut HashMap<Value, u64>) -> u64 {
    if let Some(&digest) = digests.get(&variable) {
        return digest;
    }
    // Cycles were cut when pointers became fix-ups.
    let mut hasher = Xxh3::new();
    let mut pending: Vec<Value> = variable.initialiser().into_iter().collect();
    while let Some(constant) = pending.pop() {
        hasher.update(&module.layout().size(constant.ty()).to_le_bytes());
        if constant.has_members() {
            pending.extend(constant.operands());
        } else if let Some((target, offset)) = constant.as_address(module.layout()) {
            hasher.update(&offset.to_le_bytes());
            if is_anonymous(target) {
                hasher.update(&digest(module, target, digests).to_le_bytes());
            } else {
                hasher.update(symbol(&target.name()).as_bytes());
            }
        } else {
            hasher.update(
                &constant
                    .as_bytes()
                    .unwrap_or_else(|| constant.as_int().unwrap_or(0).to_le_bytes().to_vec()),
            );
        }
    }
    *digests.entry(variable).or_insert(hasher.digest())
}

#[cfg(test)]
mod tests {
    use crate::testing::ptx_after;

    #[test]
    fn awkward_names_become_distinct_identifiers() {
        let ptx = ptx_after(
            r#"@WARP_SZ = global i32 1
               @_ = global i32 2
               define void @"a.b"() { ret void }
               define void @"a-b"() { ret void }
               define void @prototype_0.llvm.42() { ret void }"#,
            super::run,
        );
        for name in [
            " s$WARP_SZ ",
            " s$_ ",
            " s$a$b(",
            " s$a$b$1(",
            " s$prototype_0(",
        ] {
            assert!(ptx.contains(name), "{name} in {ptx}");
        }
        assert!(
            super::is_valid_entry("parameters")
                && !super::is_valid_entry("WARP_SZ")
                && !super::is_valid_entry("_")
        );
    }

    #[test]
    fn constants_are_named_by_their_contents() {
        let named = |name: &str| {
            ptx_after(
                &format!("@{name} = unnamed_addr constant [2 x i8] c\"hi\""),
                super::run,
            )
        };
        assert_eq!(named("anon.1234.0"), named("anon.9876.5"));
    }
}

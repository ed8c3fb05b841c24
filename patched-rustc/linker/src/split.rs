//! Divides the program into parts that are compiled, cached and assembled separately.
//!
//! ptxas takes much more than linear time, so parts are small. A function's part follows from its
//! crate and a hash of its name, so an edit leaves most parts exactly as they were.

use std::collections::{BTreeMap, HashMap, HashSet};

use gpustd_image::{ADDRESSES_SYMBOL, Manifest, Part};
use xxhash_rust::xxh3::xxh3_64;

use crate::llvm::{KERNEL_CONVENTION, Linkage, Module, Value};
use crate::lower::program;
use crate::{kernel, symbols};

/// The registers of code that threads run. At 64, every block slot of an SM can hold a thread.
const SHARED_REGISTERS: u32 = 64;

/// The instructions in a part, at most, on average. That is about half a second of ptxas.
const PART_INSTRUCTIONS: u64 = 4000;

/// The parts of std, at least: even the smallest program should use every core to load.
const SYSROOT_PARTS: u64 = 16;

/// The names of each part's definitions.
pub type Plan = Vec<HashSet<String>>;

/// Sorts so that the parts that change least come first, and so own the constants that they share.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Home {
    Sysroot(u64),
    /// The function in which a warp's lanes meet. ptxas would copy it into callers in its part.
    Meeting,
    Crate(String, u64),
    Kernel(String),
    /// The runtime's entries and the program's description.
    Start,
}

pub fn plan(module: &Module<'_>, manifest: &mut Manifest) -> Plan {
    let mut parts = assign_functions(module, manifest);
    let start = parts.entry(Home::Start).or_default();
    start.extend(
        program::TABLES
            .into_iter()
            .chain([program::SYMBOL, ADDRESSES_SYMBOL])
            .filter_map(|name| module.variable(name)),
    );
    // A kernel's PTX that is loaded without its image must fail to link, and not read zeros.
    start.extend(module.variables().into_iter().filter(|variable| {
        variable.is_filled_at_load() && !program::TABLES.contains(&variable.name().as_str())
    }));
    let mut owned: HashSet<Value> = start.iter().copied().collect();
    let copied: Vec<Value> = shared_by_kernels(module, &parts);
    for members in parts.values_mut() {
        members.sort_by_cached_key(|member| member.name());
        copied
            .iter()
            .for_each(|variable| _ = owned.remove(variable));
        adopt_variables(members, &mut owned);
    }
    owned.extend(&copied);
    parts.entry(Home::Start).or_default().extend(
        module
            .variables()
            .into_iter()
            .filter(|variable| !owned.contains(variable)),
    );
    module
        .globals()
        .into_iter()
        .for_each(|global| global.set_linkage(Linkage::LLVMExternalLinkage));
    copied
        .iter()
        .for_each(|variable| variable.set_linkage(Linkage::LLVMInternalLinkage));

    let mut plan = Plan::new();
    for (home, members) in parts {
        let functions: Vec<Value> = members
            .iter()
            .copied()
            .filter(|member| member.is_function())
            .collect();
        let mut crates: BTreeMap<String, u64> = BTreeMap::new();
        for &function in &functions {
            *crates.entry(symbols::crate_of(function)).or_default() +=
                function.instructions().len() as u64;
        }
        let (name, max_registers) = match home {
            Home::Sysroot(number) => (format!("std-{number}"), Some(SHARED_REGISTERS)),
            Home::Crate(name, number) => (format!("{name}-{number}"), Some(SHARED_REGISTERS)),
            Home::Meeting => ("meeting".to_owned(), Some(SHARED_REGISTERS)),
            Home::Start => ("start".to_owned(), Some(SHARED_REGISTERS)),
            Home::Kernel(symbol) => {
                let kernel = manifest
                    .kernels
                    .iter_mut()
                    .find(|kernel| kernel.symbol == symbol)
                    .expect("the home came from a kernel");
                kernel.part = plan.len() as u32;
                (
                    "kernel".to_owned(),
                    kernel.needs_context.then_some(SHARED_REGISTERS),
                )
            }
        };
        manifest.parts.push(Part {
            name,
            max_registers,
            crates: crates.into_iter().collect(),
        });
        plan.push(members.into_iter().map(Value::name).collect());
    }
    plan
}

fn assign_functions(module: &Module<'_>, manifest: &Manifest) -> BTreeMap<Home, Vec<Value>> {
    let kernels: HashMap<String, &String> = manifest
        .kernels
        .iter()
        .flat_map(|kernel| {
            [kernel.symbol.clone(), kernel::body_name(&kernel.symbol)]
                .map(|name| (name, &kernel.symbol))
        })
        .collect();
    let mut parts: BTreeMap<Home, Vec<Value>> = BTreeMap::new();
    let mut groups: BTreeMap<Option<String>, Vec<Value>> = BTreeMap::new();
    for function in module.definitions() {
        if let Some(&symbol) = kernels.get(&function.name()) {
            parts
                .entry(Home::Kernel(symbol.clone()))
                .or_default()
                .push(function);
        } else if function.name() == "__gpustd_meet" {
            parts.entry(Home::Meeting).or_default().push(function);
        } else if function.convention() == KERNEL_CONVENTION
            || function.tag(symbols::CRATE).is_none()
        {
            parts.entry(Home::Start).or_default().push(function);
        } else {
            groups
                .entry(
                    function
                        .tag(symbols::SYSROOT)
                        .is_none()
                        .then(|| symbols::crate_of(function)),
                )
                .or_default()
                .push(function);
        }
    }
    for (name, functions) in groups {
        let size: u64 = functions
            .iter()
            .map(|function| function.instructions().len() as u64)
            .sum();
        // A power of two, so that the count seldom changes.
        let count = size.div_ceil(PART_INSTRUCTIONS).next_power_of_two();
        for function in functions {
            let hash = xxh3_64(function.name().as_bytes());
            let home = name
                .clone()
                .map_or(Home::Sysroot(hash % count.max(SYSROOT_PARTS)), |name| {
                    Home::Crate(name, hash % count)
                });
            parts.entry(home).or_default().push(function);
        }
    }
    parts
}

/// The arrays in shared memory that only kernels' own parts name. Each of those gets a copy: NVIDIA's linker
/// gives an array one place in all kernels, so each would pay for the others' arrays before it.
fn shared_by_kernels(module: &Module<'_>, parts: &BTreeMap<Home, Vec<Value>>) -> Vec<Value> {
    fn is_only_in(value: Value, functions: &HashSet<Value>) -> bool {
        value
            .users()
            .into_iter()
            .all(|user| match user.is_instruction() {
                true => functions.contains(&user.function()),
                false => !user.is_global() && is_only_in(user, functions),
            })
    }

    let of_kernels = parts
        .iter()
        .filter(|(home, _)| matches!(home, Home::Kernel(_)));
    let functions: HashSet<Value> = of_kernels
        .flat_map(|(_, members)| members)
        .copied()
        .collect();
    let mut variables: Vec<Value> = module.variables();
    variables.retain(|&variable| {
        variable.section() == symbols::SHARED_SECTION && is_only_in(variable, &functions)
    });
    variables
}

/// Adds the statics that the members use and that no earlier part has.
fn adopt_variables(members: &mut Vec<Value>, owned: &mut HashSet<Value>) {
    let mut next: usize = 0;
    while let Some(&member) = members.get(next) {
        next += 1;
        let constants: Vec<Value> = if member.is_function() {
            member
                .instructions()
                .into_iter()
                .flat_map(Value::operands)
                .collect()
        } else {
            member.initialiser().into_iter().collect()
        };
        for constant in constants {
            constant.for_each_global(&mut |global| {
                members.extend((global.is_variable() && owned.insert(global)).then_some(global))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use gpustd_image::Kernel;

    use super::*;
    use crate::testing::after;

    #[test]
    fn kernels_have_their_own_copies_of_shared_arrays_that_no_callee_names() {
        let source = r#"
            @tile = global [8 x i32] undef, section ".gpustd.shared"
            @common = global i32 undef, section ".gpustd.shared"
            define void @one() { store i32 1, ptr @tile  store i32 1, ptr @common  ret void }
            define void @two() { store i32 2, ptr getelementptr (i8, ptr @tile, i64 4)  ret void }
            define void @callee() { store i32 3, ptr @common  ret void }"#;
        after(source, |module| {
            let kernel = |symbol: &str| Kernel {
                symbol: symbol.to_owned(),
                name: symbol.to_owned(),
                ..Kernel::default()
            };
            let mut manifest = Manifest {
                kernels: vec![kernel("one"), kernel("two")],
                ..Manifest::default()
            };
            let plan = plan(module, &mut manifest);
            let copies = |name: &str| plan.iter().filter(|part| part.contains(name)).count();
            assert_eq!((copies("tile"), copies("common")), (2, 1));
            assert!(module.variable("tile").unwrap().is_local());
        });
    }
}

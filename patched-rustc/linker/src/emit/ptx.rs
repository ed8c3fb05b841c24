//! Compiles a part to relocatable PTX.

use super::{atomics, conditions, copies, selection, spaces, wide_shifts};
use crate::llvm::{Linkage, Machine, Module};
use crate::{Options, primitives, symbols};

const SHARED_SPACE: u32 = 3;

pub fn compile(module: &Module<'_>, options: &Options) -> Result<Vec<u8>, String> {
    let machine = Machine::gpu();
    place_shared_statics(module);
    super::inline_primitives(module, &machine, primitives::GPU)?;
    super::tidy(module, &machine);
    if !options.unordered_atomics {
        atomics::run(module);
    }
    conditions::run(module);
    copies::run(module);
    wide_shifts::run(module);
    selection::run(module);
    spaces::run(module);
    let text = compact(&String::from_utf8_lossy(&machine.emit(module)?));
    Ok(gpustd_dialect::rewrite(&text).into_bytes())
}

fn place_shared_statics(module: &Module<'_>) {
    for old in module
        .variables()
        .into_iter()
        .filter(|variable| variable.section() == symbols::SHARED_SECTION)
    {
        let (name, ty) = (old.name(), old.content_type());
        let new = module
            .add_variable("", ty, SHARED_SPACE)
            .set_alignment(old.alignment());
        new.set_initialiser(old.initialiser().map(|_| ty.undefined()));
        if old.is_local() {
            new.set_linkage(Linkage::LLVMInternalLinkage);
        }
        old.replace_uses(new.constant_to_pointer(old.ty()));
        old.delete();
        new.set_name(&name);
    }
}

/// Drops comments and blank lines, which are a fifth of the text.
///
/// Line tables are kept as `.loc` directives alone: DWARF sections and the `debug` flag would make
/// ptxas switch off its optimiser.
fn compact(ptx: &str) -> String {
    let code = ptx
        .find("\n\t.section\t.debug_")
        .map_or(ptx, |sections| &ptx[..sections]);
    let late_files = ptx[code.len()..]
        .lines()
        .filter(|line| line.starts_with("\t.file"));
    let mut text = String::with_capacity(code.len());
    for line in code.lines().chain(late_files) {
        let line = match line.find("//") {
            Some(comment) if !line.contains('"') => &line[..comment],
            _ => line,
        };
        let line = if line.starts_with(".target") {
            line.trim_end_matches(", debug")
        } else {
            line.trim_end()
        };
        // Where a line was inlined from is written with names from the sections that were dropped.
        let line = line
            .split_once(", function_name")
            .map_or(line, |(position, _)| position);
        if !line.is_empty() {
            text.extend([line, "\n"]);
        }
    }
    text
}

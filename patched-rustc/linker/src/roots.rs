//! Deleting what the program cannot reach.

use crate::llvm::{Linkage, Module, Value};

/// Keeps the definitions for which `is_root` holds, and all that they use.
pub fn keep(module: &Module<'_>, is_root: impl Fn(Value) -> bool) {
    for global in module
        .globals()
        .into_iter()
        .filter(|global| !global.is_declaration())
    {
        global.set_linkage(if is_root(global) {
            Linkage::LLVMExternalLinkage
        } else {
            Linkage::LLVMInternalLinkage
        });
    }
    module.run("globaldce", None, None);
}

/// Removes aliases and `#[used]` lists, which mean nothing in an image.
pub fn drop_linker_hints(module: &Module<'_>) {
    module.resolve_aliases();
    for list in ["llvm.used", "llvm.compiler.used"]
        .into_iter()
        .filter_map(|name| module.variable(name))
    {
        list.delete();
    }
}

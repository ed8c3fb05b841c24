//! Running one pass on a piece of IR.

use crate::llvm::{Context, Machine, Module};
use crate::symbols;

/// The module's text after `pass`. Functions belong to a crate `app` unless they have a tag or one
/// of the runtime's names.
pub fn after(source: &str, pass: impl FnOnce(&Module<'_>)) -> String {
    let context = Context::default();
    let module = Module::from_text(&context, source).unwrap();
    Machine::gpu().adopt(&module);
    for function in module.definitions() {
        if function.tag(symbols::CRATE).is_none() && !function.name().starts_with(symbols::PREFIX) {
            function.set_tag(symbols::CRATE, "app");
        }
    }
    pass(&module);
    module.verify().unwrap();
    module.text()
}

/// The PTX of the module after `pass`.
pub fn ptx_after(source: &str, pass: impl FnOnce(&Module<'_>)) -> String {
    let mut ptx = Vec::new();
    after(source, |module| {
        pass(module);
        ptx = Machine::gpu().emit(module).unwrap();
    });
    String::from_utf8(ptx).unwrap()
}

/// The definition of one function in a module's text.
pub fn body<'a>(text: &'a str, name: &str) -> &'a str {
    let header = |part: &&str| part.lines().next().unwrap().contains(&format!("@{name}("));
    let definition = text.split("\ndefine ").skip(1).find(header).unwrap();
    &definition[..definition.find("\n}").unwrap()]
}

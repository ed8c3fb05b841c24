//! Defines the runtime's `Program`: its description of what was linked.

use super::statics::Fixup;
use super::thread_locals::Locals;
use crate::llvm::{Module, Value};
use crate::symbols;

pub const SYMBOL: &str = "__gpustd_program";
pub const FIXUPS: &str = "__gpustd_fixups";

/// The index of the fields `fixups` and `fixup_count`.
const FIXUPS_FIELD: usize = 3;

pub struct Description {
    pub has_main: bool,
}

impl Description {
    /// Defined early, because it takes the address of `main`, which decides how that is called.
    pub fn new(module: &Module<'_>, locals: &Locals) -> Self {
        let (word, null) = (module.context.int(64), module.context.pointer().zero());
        let [main, uncaught] =
            ["main", symbols::UNCAUGHT_PANIC].map(|name| symbols::runtime(module, name).ok());
        let fields = [
            locals.image,
            word.constant(locals.bytes as i64),
            word.constant(locals.align as i64),
            null,
            word.zero(),
            main.unwrap_or(null),
            uncaught.unwrap_or(null),
        ];
        // Writable, so that no pass takes the missing fix-ups for the final ones.
        module
            .define_constant(SYMBOL, Value::packed(&fields), 8)
            .set_read_only(false);
        Self {
            has_main: main.is_some(),
        }
    }

    pub fn finish(&self, module: &Module<'_>, fixups: Vec<Fixup>) {
        let program = module
            .variable(SYMBOL)
            .expect("the runtime uses the description");
        let Some(contents) = program.initialiser().filter(|_| !fixups.is_empty()) else {
            return;
        };
        let word = module.context.int(64);
        let rows = fixups.iter().flat_map(|fixup| {
            [
                fixup.holder,
                word.constant(fixup.offset),
                fixup.target,
                word.constant(fixup.addend),
            ]
        });
        let mut fields = contents.operands();
        fields[FIXUPS_FIELD] =
            module.define_constant(FIXUPS, Value::packed(&rows.collect::<Vec<Value>>()), 8);
        fields[FIXUPS_FIELD + 1] = word.constant(fixups.len() as i64);
        program.set_initialiser(Some(Value::aggregate(contents.ty(), &fields)));
    }
}

//! Defines the runtime's `Program`: its description of what was linked.

use super::statics::{Fixup, Move};
use super::thread_locals::Locals;
use crate::llvm::{Module, Value};
use crate::symbols;

pub const SYMBOL: &str = "__gpustd_program";
/// The tables of work for start-up, which follow each other from this field on, each with its length.
pub const TABLES: [&str; 2] = ["__gpustd_fixups", "__gpustd_moves"];
const TABLES_FIELD: usize = 3;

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

    pub fn finish(&self, module: &Module<'_>, fixups: &[Fixup], moves: &[Move]) {
        let program = module
            .variable(SYMBOL)
            .expect("the runtime uses the description");
        let contents = program.initialiser().expect("`new` defined it");
        let word = |value: i64| module.context.int(64).constant(value);
        let fixups = fixups.iter().map(|row| {
            vec![
                row.holder,
                word(row.offset),
                row.target,
                word(row.align.into()),
                word(row.addend),
            ]
        });
        let moves = moves
            .iter()
            .map(|row| vec![row.variable, word(row.bytes as i64), word(row.align.into())]);
        let tables: [Vec<Vec<Value>>; 2] = [fixups.collect(), moves.collect()];
        let mut fields = contents.operands();
        for (index, rows) in tables
            .into_iter()
            .enumerate()
            .filter(|(_, rows)| !rows.is_empty())
        {
            fields[TABLES_FIELD + 2 * index] =
                module.define_constant(TABLES[index], Value::packed(&rows.concat()), 8);
            fields[TABLES_FIELD + 2 * index + 1] = word(rows.len() as i64);
        }
        program.set_initialiser(Some(Value::aggregate(contents.ty(), &fields)));
    }
}

//! Makes every static expressible in PTX.
//!
//! An initialiser may hold only whole, aligned addresses with no negative offset, of statics that
//! come before it. Any other pointer is left null, for the runtime to write at start-up.
//!
//! Every static fills whole aligned words, which is how the runtime reads: compute-sanitizer would
//! otherwise report each copy of a short string.
//!
//! The driver also ignores an alignment above 256 bytes. Such a static gets room to spare, the runtime
//! moves its contents up to the next aligned address, and code rounds its address up.

use std::collections::HashMap;

use super::{align_up, compute_address};
use crate::llvm::{Module, Value};
use crate::{Error, symbols};

/// The most that the driver aligns a static to.
const DRIVER_ALIGN: u32 = 256;

/// `target`, rounded up to `align`, plus `addend` belongs at `holder + offset`.
pub struct Fixup {
    pub holder: Value,
    pub offset: i64,
    pub target: Value,
    pub align: u32,
    pub addend: i64,
}

/// The first `bytes` of `variable` move up to a multiple of `align`, after the fix-ups.
pub struct Move {
    pub variable: Value,
    pub bytes: u64,
    pub align: u32,
}

pub fn run(module: &Module<'_>) -> Result<(Vec<Fixup>, Vec<Move>), Error> {
    let mut moves: Vec<Move> = Vec::new();
    for variable in unshared(module) {
        variable.set_section("");
        let (bytes, align) = (
            module.layout().size(variable.content_type()),
            variable.alignment(),
        );
        variable.set_alignment(align.max(8));
        if align > DRIVER_ALIGN {
            let variable = pad(module, variable, to_whole_words(bytes) + u64::from(align));
            variable.set_read_only(false);
            moves.push(Move {
                variable,
                bytes,
                align,
            });
        }
    }
    let mut walk = Walk {
        module,
        finished: HashMap::new(),
        fixups: Vec::new(),
    };
    module
        .variables()
        .into_iter()
        .try_for_each(|variable| walk.variable(variable))?;
    for &Move {
        variable, align, ..
    } in &moves
    {
        variable.set_alignment(DRIVER_ALIGN);
        compute_address(module, variable, &|builder| {
            align_up(module, builder, variable, align.into())
        })?;
    }
    Ok((walk.fixups, moves))
}

/// Padding a static rebuilds every table that points to it, so this waits until the large ones have gone.
pub fn fill_words(module: &Module<'_>) {
    for variable in unshared(module) {
        let bytes = module.layout().size(variable.content_type());
        pad(module, variable, to_whole_words(bytes));
    }
}

fn to_whole_words(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(8) - bytes
}

fn unshared(module: &Module<'_>) -> impl Iterator<Item = Value> + use<> {
    let variables = module.variables().into_iter();
    variables.filter(|variable| variable.section() != symbols::SHARED_SECTION)
}

/// Replaces a static by one that is longer by `bytes`.
fn pad(module: &Module<'_>, old: Value, bytes: u64) -> Value {
    let Some(contents) = old.initialiser().filter(|_| bytes != 0) else {
        return old;
    };
    let (name, contents) = (
        old.name(),
        Value::packed(&[contents, module.context.int(8).array(bytes).zero()]),
    );
    let new = module.define_constant("", contents, old.alignment().max(1));
    new.set_read_only(old.is_read_only());
    if old.is_anonymous() {
        new.make_anonymous();
    }
    if old.is_filled_at_load() {
        new.fill_at_load();
    }
    old.replace_uses(new);
    old.delete();
    new.set_name(&name);
    new
}

struct Walk<'m, 'c> {
    module: &'m Module<'c>,
    /// False while a static is being walked: a pointer to it then closes a cycle.
    finished: HashMap<Value, bool>,
    fixups: Vec<Fixup>,
}

impl Walk<'_, '_> {
    fn variable(&mut self, variable: Value) -> Result<(), Error> {
        let Some(contents) = variable
            .initialiser()
            .filter(|_| !self.finished.contains_key(&variable))
        else {
            return Ok(());
        };
        self.finished.insert(variable, false);
        let rewritten = self.constant(variable, contents, 0)?;
        if rewritten != contents {
            variable.set_initialiser(Some(rewritten));
            variable.set_read_only(false);
        }
        self.finished.insert(variable, true);
        Ok(())
    }

    fn constant(&mut self, holder: Value, constant: Value, offset: i64) -> Result<Value, Error> {
        let (layout, ty) = (self.module.layout(), constant.ty());
        if constant.has_members() {
            let members = constant.operands().into_iter().zip(0..);
            let members: Result<Vec<Value>, Error> = members
                .map(|(member, index)| {
                    self.constant(holder, member, offset + layout.offset(ty, index))
                })
                .collect();
            return Ok(Value::aggregate(ty, &members?));
        }
        let Some((target, addend)) = constant.as_address(layout) else {
            let mut mentions_global = false;
            constant.for_each_global(&mut |_| mentions_global = true);
            return if mentions_global {
                Err(Error::unsupported(holder, "arithmetic on addresses"))
            } else {
                Ok(constant)
            };
        };
        if target.is_variable() {
            self.variable(target)?;
        }
        let simple = ty.is_pointer()
            && (addend == 0 || addend > 0 && addend <= i32::MAX.into() && target.is_variable());
        let align = if target.is_variable() && target.alignment() > DRIVER_ALIGN {
            target.alignment()
        } else {
            1
        };
        if offset % 8 == 0 && simple && align == 1 && self.finished.get(&target) != Some(&false) {
            return Ok(constant);
        }
        self.fixups.push(Fixup {
            holder,
            offset,
            target,
            align,
            addend,
        });
        Ok(ty.zero())
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::ptx_after;

    #[test]
    fn cycles_negative_offsets_and_packed_pointers_are_fixed_up() {
        let ptx = ptx_after(
            "@data = constant [4 x i64] zeroinitializer
             @empty = constant [0 x i8] zeroinitializer
             @plain = constant ptr getelementptr (i8, ptr @data, i64 8)
             @ring = constant { i64, ptr } { i64 1, ptr @ring }
             @before = constant ptr getelementptr (i8, ptr @data, i64 -8)
             @packed = constant <{ i8, ptr }> <{ i8 1, ptr @empty }>",
            |module| {
                let (fixups, _) = super::run(module).unwrap();
                let found: Vec<_> = fixups
                    .iter()
                    .map(|fixup| (fixup.holder.name(), fixup.offset, fixup.addend))
                    .collect();
                assert_eq!(
                    found,
                    [
                        ("ring".to_owned(), 8, 0),
                        ("before".to_owned(), 0, -8),
                        ("packed".to_owned(), 1, 0)
                    ]
                );
                super::fill_words(module);
            },
        );
        assert!(ptx.contains("generic(data)+8") && ptx.contains("empty[8]"));
    }

    #[test]
    fn a_static_that_the_driver_would_misalign_is_reached_by_rounding_up() {
        let ptx = ptx_after(
            "@page = constant i64 7, align 4096
             @to_page = constant ptr @page
             define ptr @f() { ret ptr @page }",
            |module| {
                let (fixups, moves) = super::run(module).unwrap();
                assert_eq!(
                    (fixups[0].align, moves[0].bytes, moves[0].align),
                    (4096, 8, 4096)
                );
            },
        );
        assert!(ptx.contains("page[4104]") && ptx.contains("and.b64"));
    }
}

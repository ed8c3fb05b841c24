//! Makes every static expressible in PTX.
//!
//! An initialiser may hold only whole, aligned addresses with no negative offset, of statics that
//! come before it. Any other pointer is left null, for the runtime to write at start-up.

use std::collections::HashMap;

use crate::llvm::{Module, Value};
use crate::{Error, symbols};

/// `target + addend` belongs at `holder + offset`.
pub struct Fixup {
    pub holder: Value,
    pub offset: i64,
    pub target: Value,
    pub addend: i64,
}

pub fn run(module: &Module<'_>) -> Result<Vec<Fixup>, Error> {
    for variable in module
        .variables()
        .into_iter()
        .filter(|variable| !variable.is_declaration())
    {
        if module.layout().size(variable.content_type()) == 0 {
            let (name, align) = (variable.name(), variable.alignment().max(1));
            let byte = module.define_constant("", module.context.int(8).array(1).zero(), align);
            variable.replace_uses(byte);
            variable.delete();
            byte.set_name(&name);
        } else if variable.section() != symbols::SHARED_SECTION {
            variable.set_section("");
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
    Ok(walk.fixups)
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
        let whole = offset % 8 == 0 && layout.size(holder.content_type()).is_multiple_of(8);
        let simple = ty.is_pointer()
            && (addend == 0 || addend > 0 && addend <= i32::MAX.into() && target.is_variable());
        if whole && simple && self.finished.get(&target) != Some(&false) {
            return Ok(constant);
        }
        self.fixups.push(Fixup {
            holder,
            offset,
            target,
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
                let fixups = super::run(module).unwrap();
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
            },
        );
        assert!(ptx.contains("generic(data)+8"));
    }
}

//! Lays the statics of a named section side by side, between `__start_NAME` and `__stop_NAME`, as Linux's linkers do.

use crate::llvm::{Linkage, Module, Value};

const START: &str = "__start_";
const STOP: &str = "__stop_";

pub fn run(module: &Module<'_>) {
    let mut names: Vec<String> = (module.variables().into_iter())
        .filter(|variable| variable.is_declaration())
        .filter_map(|bound| {
            let name: String = bound.name();
            Some(
                name.strip_prefix(START)
                    .or(name.strip_prefix(STOP))?
                    .to_owned(),
            )
        })
        .collect();
    names.sort();
    names.dedup();
    names.iter().for_each(|name| gather(module, name));
}

/// With no such statics, the bounds stay undefined.
fn gather(module: &Module<'_>, name: &str) {
    let members: Vec<(Value, Value)> = (module.variables().into_iter())
        .filter(|variable| variable.section() == name)
        .filter_map(|variable| Some((variable, variable.initialiser()?)))
        .collect();
    let Some(align) = members
        .iter()
        .map(|(member, _)| member.alignment().max(1))
        .max()
    else {
        return;
    };
    let (mut contents, mut places, mut end): (Vec<Value>, Vec<(Value, u64)>, u64) =
        Default::default();
    for &(member, value) in &members {
        let start: u64 = end.next_multiple_of(member.alignment().max(1).into());
        contents.extend([module.context.int(8).array(start - end).zero(), value]);
        places.push((member, start));
        end = start + module.layout().size(value.ty());
    }
    for (prefix, offset) in [(START, 0), (STOP, end)] {
        let bound: Option<Value> = module.variable(&format!("{prefix}{name}"));
        places.extend(
            bound
                .filter(|bound| bound.is_declaration())
                .map(|bound| (bound, offset)),
        );
    }
    let contents: Value = Value::packed(&contents);
    let section: Value = module.add_variable(&format!("section.{name}"), contents.ty(), 0);
    section.set_initialiser(Some(contents));
    section
        .set_alignment(align)
        .set_linkage(Linkage::LLVMInternalLinkage);
    section.set_read_only(members.iter().all(|(member, _)| member.is_read_only()));
    for (variable, offset) in places {
        variable.replace_uses(section.constant_offset(offset));
        variable.delete();
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn members_keep_their_order_and_alignment_between_the_bounds() {
        let text = after(
            r#"@a = constant i8 1, section "s", align 1
               @other = constant i8 2, section "t"
               @b = global ptr @a, section "s", align 8
               @__start_s = external global i8 @__stop_s = external global i8 @__start_none = external global i8
               define void @f(ptr %p) { store ptr @b, ptr @__start_s store ptr @__stop_s, ptr @__start_none ret void }"#,
            super::run,
        );
        assert!(
            text.contains("i8 1, [7 x i8] zeroinitializer, ptr @section.s }>, align 8"),
            "{text}"
        );
        let f = body(&text, "f");
        assert!(
            f.contains("@section.s, i64 8), ptr @section.s")
                && f.contains("@section.s, i64 16), ptr @__start_none")
        );
    }
}

//! Makes the arrays that `shared!` asks for. A static cannot depend on generic parameters, but a constant can.
//!
//! So the macro makes a constant *request*: the address of a static that marks its *site*, then the array's size and
//! alignment as words, then its type. Equal requests get one array, whose address replaces theirs.

use std::collections::HashMap;

use crate::llvm::{Linkage, Module, Value};
use crate::{Error, analysis, symbols};

const SITE_SECTION: &str = ".gpustd.site";
/// `ptr (ptr request)`: keeps rustc from taking the array for the constant.
const ARRAY: &str = "__gpustd_shared_array";

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    let mut arrays: HashMap<Value, Value> = HashMap::new();
    for request in module.variables() {
        let Some(contents) = request.initialiser().filter(|all| all.has_members()) else {
            continue;
        };
        let site: Value = contents.operand(0);
        if !site.is_variable() || site.section() != SITE_SECTION {
            continue;
        }
        let [bytes, align]: [u64; 2] = layout(contents)
            .ok_or_else(|| Error::Internal(format!("{} has no layout", symbols::describe(site))))?;
        let array: Value = *arrays.entry(contents).or_insert_with(|| {
            let ty = module.context.int(8).array(bytes);
            let array: Value = module.add_variable(&format!("{}$array", site.name()), ty, 0);
            array.set_initialiser(Some(ty.undefined()));
            array.set_linkage(Linkage::LLVMInternalLinkage);
            array.set_section(symbols::SHARED_SECTION);
            array.set_alignment(align as u32)
        });
        request.replace_uses(array);
    }
    for call in module
        .function(ARRAY)
        .into_iter()
        .flat_map(analysis::callers)
    {
        call.replace(call.operand(0));
    }
    Ok(())
}

fn layout(request: Value) -> Option<[u64; 2]> {
    let bytes: Vec<u8> = request.element(1)?.as_bytes()?;
    let words: &[[u8; 8]; 2] = bytes.as_chunks().0.first_chunk()?;
    Some(words.map(u64::from_le_bytes))
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn equal_requests_share_an_array_and_others_do_not() {
        let request = |name: &str, ty: u8| {
            format!(
                r#"@{name} = private constant <{{ ptr, [16 x i8], i8 }}> <{{ ptr @site, [16 x i8] c"\28\00\00\00\00\00\00\00\20\00\00\00\00\00\00\00", i8 {ty} }}>
                define ptr @use_{name}() {{
                    %array = call ptr @__gpustd_shared_array(ptr @{name})
                    ret ptr %array
                }}
                "#
            )
        };
        let source = format!(
            "@site = global i8 0, section \".gpustd.site\"\ndeclare ptr @__gpustd_shared_array(ptr)\n{}{}{}",
            request("a", 1),
            request("b", 1),
            request("c", 2)
        );
        let text = after(&source, |module| super::run(module).unwrap());
        let result = |name: &str| body(&text, name).split_once("ret ptr ").unwrap().1;
        assert_eq!(result("use_a"), result("use_b"));
        assert_ne!(result("use_a"), result("use_c"));
        let array = "global [40 x i8] undef, section \".gpustd.shared\", align 32";
        assert_eq!(text.matches(array).count(), 2, "{text}");
    }
}

//! Functions that another compiler's code defines when the image is loaded.

use crate::Error;
use crate::llvm::{Module, Value};

use super::names;

/// A declaration's name is this, and then the function's.
const PREFIX: &str = "cuda::";
const TAG: &str = "gpustd-import";

pub fn is_import(global: Value) -> bool {
    global.is_function()
        && global.is_declaration()
        && (global.name().starts_with(PREFIX) || global.tag(TAG).is_some())
}

/// Gives each its own name, and returns those. Definitions have their last names already.
pub fn run(module: &Module<'_>) -> Result<Vec<String>, Error> {
    let mut imports: Vec<String> = Vec::new();
    let is_called = |function: &Value| is_import(*function) && function.is_used();
    for function in module.functions().into_iter().filter(is_called) {
        let name: String = function.name().split_off(PREFIX.len());
        let problem: Option<&str> = if !names::is_valid_entry(&name) {
            Some("is not a name that PTX accepts")
        } else if module.function(&name).is_some() {
            Some("is also the name of a kernel")
        } else if function.is_address_taken() {
            Some("is used as a pointer; call it from a Rust function, and point to that")
        } else {
            None
        };
        if let Some(problem) = problem {
            return Err(Error::Import { name, problem });
        }
        function.set_name(&name);
        function.set_tag(TAG, "");
        imports.push(name);
    }
    imports.sort();
    Ok(imports)
}

#[cfg(test)]
mod tests {
    use crate::testing::after;

    fn run(body: &str) -> String {
        let source = format!(
            r#"declare void @"cuda::f"() declare void @"cuda::a b"() declare void @"cuda::k"()
               define void @k(ptr %p) {{ {body} ret void }}"#
        );
        let mut said = String::new();
        after(&source, |module| {
            said =
                super::run(module).map_or_else(|error| error.to_string(), |names| names.concat());
        });
        said
    }

    #[test]
    fn only_direct_calls_of_free_valid_names_are_imported() {
        assert_eq!(run(r#"call void @"cuda::f"()"#), "f");
        assert!(run(r#"store ptr @"cuda::f", ptr %p"#).contains("as a pointer"));
        assert!(run(r#"call void @"cuda::a b"()"#).contains("not a name"));
        assert!(run(r#"call void @"cuda::k"()"#).contains("name of a kernel"));
    }
}

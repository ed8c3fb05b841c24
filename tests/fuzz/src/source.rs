//! Whole programs: a batch of cases for one image, or one case by itself for a person to read.

use crate::case::Case;
use crate::kit::Place;
use crate::values;

const HEADER: &str = "#![allow(warnings, arithmetic_overflow, unconditional_panic)]\n";
const SUPPORT: &str = include_str!("../device/support.rs");
const MAIN: &str = include_str!("../device/main.rs");

/// The paragraphs of a file after its opening comment.
fn paragraphs(file: &str) -> Vec<&str> {
    file.split("\n\n").skip(1).collect()
}

/// The cases are of one family.
pub fn batch(cases: &[Case]) -> String {
    let family = cases[0].family;
    let mut text = HEADER.to_owned()
        + &[paragraphs(SUPPORT), paragraphs(MAIN)]
            .concat()
            .join("\n\n");
    text += &values::row_type(|_| true);
    // As literals, the rows would take longer to compile than a small batch does.
    let rows: Vec<u8> = (0..family.rows()).flat_map(values::row_bytes).collect();
    let (count, rows) = (family.rows(), rows.escape_ascii());
    text += &format!("static ROWS: [Row; {count}] = unsafe {{ transmute(*b\"{rows}\") }};\n");
    text += "static CASES: &[Case] = &[";
    let numbers: Vec<usize> = (0..cases.len()).collect();
    text.extend(numbers.iter().map(|number| format!("case{number}, ")));
    text += "];\nstatic GROUPS: &[Group] = &[\n";
    for group in numbers.chunks(family.cases_per_kernel()) {
        let (first, end) = (group[0], group[0] + group.len());
        text += &format!("Group {{ first: {first}, end: {end}, launch: kernel!(");
        text.extend(group.iter().map(|number| format!("{number} case{number} ")));
        text += ") },\n";
    }
    text += "];\n";
    let functions = cases.iter().zip(numbers);
    text.extend(functions.map(|(case, number)| case.function(&format!("case{number}"))));
    text
}

/// A program that prints what `case` writes for one row, when it runs in `place`.
pub fn alone(case: &Case, row: usize, place: Place) -> String {
    let function = case.function("case");
    let is_used = |field: &str| field == "u64" || function.contains(&format!("r.{field}"));
    let on_device = match place {
        Place::Thread => "run()",
        Place::Par => "gpustd::par::for_each(0..2, |item| if item == 1 { run() })",
        Place::Kernel => "gpustd::par::launch(1, 1, |_| run()).unwrap()",
    };
    let callee = if place == Place::Kernel {
        "case"
    } else {
        "pointer"
    };
    let code = format!(
        "{}\n{function}
        fn main() {{
            let r = black_box({});
            let pointer = black_box(case as fn(&Row, u64, u64, &mut [Slot; 8]));
            let mut out = [Slot {{ u128: [0] }}; 8];
            let address = (&raw mut out).expose_provenance();
            let run = || {callee}(&r, r.u64[0], r.u64[1], unsafe {{ &mut *(address as *mut _) }});
            #[cfg(target_os = \"cuda\")]
            let run = || {on_device};
            let ended = catch_unwind(AssertUnwindSafe(run)).is_ok();
            println!(\"{{ended}} {{:x?}}\", out.map(|slot| unsafe {{ slot.u128[0] }}));
        }}\n",
        values::row_type(is_used),
        values::row_literal(row, is_used)
    );
    format!("{HEADER}\n{}\n\n{code}", support_for(&code).join("\n\n"))
}

/// The imports, and the items that `code` names, and those that they name.
fn support_for(code: &str) -> Vec<&'static str> {
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.map(str::to_owned).collect()
    };
    let all = paragraphs(SUPPORT);
    let (mut kept, mut named) = (vec![all[0]], words(code));
    loop {
        let is_needed = |item: &&&str| {
            let keywords = ["fn", "struct", "enum", "union", "trait", "static"];
            let words = words(item);
            let mut from_keyword = words
                .iter()
                .skip_while(|word| !keywords.contains(&word.as_str()));
            !kept.contains(item) && from_keyword.nth(1).is_some_and(|name| named.contains(name))
        };
        let Some(&item) = all.iter().find(is_needed) else {
            return kept;
        };
        kept.push(item);
        named.extend(words(item));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reduced_program_takes_only_the_support_that_it_needs() {
        let text = super::support_for("let b = Bomb(x);").concat();
        assert!(text.contains("struct Guard") && text.contains("fn note("));
        assert!(!text.contains("struct Point") && !text.contains("fn note_panic"));
    }
}

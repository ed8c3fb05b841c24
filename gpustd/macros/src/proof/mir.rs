//! Compares the texts that `rustc --emit=mir` writes.

use std::collections::BTreeSet;

/// Starts the names under which a probe loads the crate's dependencies.
pub const EXTERN_PREFIX: &str = "__gpustd_extern_";

/// The bodies of functions, constants and statics, each with the constant data that it points to.
#[derive(Default)]
pub struct Mir(BTreeSet<String>);

impl Mir {
    pub fn add(&mut self, text: &str) {
        let text = without_counters(&text.replace(EXTERN_PREFIX, ""));
        // A body, and then its data. What belongs to either is indented.
        let mut bodies: Vec<Vec<String>> = Vec::new();
        for line in text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("//"))
        {
            match bodies.last_mut() {
                Some(parts) if line.starts_with("alloc (") => parts.push(line.to_owned()),
                Some(parts) if line.starts_with([' ', '}']) => {
                    let part = parts.last_mut().expect("a body has a first line");
                    part.extend(["\n", line]);
                }
                _ => bodies.push(vec![line.to_owned()]),
            }
        }
        for mut parts in bodies {
            parts[1..].sort();
            self.0.insert(parts.join("\n"));
        }
    }

    /// How this differs from `whole`, other than by lacking code that it does not name. `is_used`
    /// tells of a type's path whether code that has no MIR here may use it.
    pub fn difference(&self, whole: &Self, is_used: impl Fn(&str) -> bool) -> Option<String> {
        if let Some(changed) = self.0.difference(&whole.0).next() {
            return Some(format!("`{}` changes", heading(changed)));
        }
        // Any other implementation that is missing is an error where it is used.
        let mut destructors = whole.0.difference(&self.0).filter_map(|body| {
            let (_, parameter) = heading(body).split_once(">::drop(_1: &mut ")?;
            parameter.split(['<', ')']).next()
        });
        destructors
            .find(|path| is_used(path) || self.0.iter().any(|body| has_path(body, path)))
            .map(|path| format!("`{path}` loses its destructor"))
    }
}

fn heading(body: &str) -> &str {
    body.lines()
        .next()
        .unwrap_or_default()
        .trim_end_matches([' ', '{'])
}

fn has_path(text: &str, path: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices(path).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + path.len()..]);
        !before.ends_with(is_word) && !before.ends_with("::") && !after.starts_with(is_word)
    })
}

/// Removes the numbers that count a crate's items and constants, which depend on what else it has.
fn without_counters(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let (mut in_pointer, mut in_counter) = (false, false);
    for letter in text.chars() {
        in_pointer = letter == '╾' || in_pointer && letter != '╼' && letter != '\n';
        in_counter = (letter.is_ascii_digit() || in_counter && letter == ':')
            && ["alloc", "#", "DefId("]
                .iter()
                .any(|mark| plain.ends_with(mark));
        if !in_pointer && !in_counter {
            plain.push(letter);
        }
    }
    plain
}

//! The fixed corpus, as Cargo projects that the test kit packs like any other program.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::{case, source};

const SEED: u64 = 0;
const EXPRESSIONS: usize = 2400;
const PROGRAMS: usize = 96;

/// The kit builds each project at opt-levels 3 and 0, and a twin of it at s.
pub fn write(folder: &Path, gpustd: &Path) -> Result<()> {
    let cases = case::fresh(SEED, EXPRESSIONS, PROGRAMS);
    for cases in cases.chunk_by(|one, other| one.family == other.family) {
        for (suffix, directive) in [("", ""), ("_small", "//@ profile: release\n")] {
            let name = format!("{}{suffix}", cases[0].family.name());
            let level = if suffix.is_empty() { "3" } else { "\"s\"" };
            let manifest = format!(
                "[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n\
                 [dependencies]\n\
                 gpustd = {{ path = {}, default-features = false, features = [\"std\"] }}\n\
                 [profile.release]\nopt-level = {level}\noverflow-checks = true\n\
                 [profile.dev]\ndebug-assertions = false\noverflow-checks = true\ndebug = false\n",
                serde_json::to_string(gpustd)?
            );
            let main = directive.to_owned() + &source::batch(cases);
            let project = folder.join(name);
            fs::create_dir_all(project.join("src"))?;
            // Cargo goes by modification times.
            for (file, text) in [("Cargo.toml", manifest), ("src/main.rs", main)] {
                if fs::read_to_string(project.join(file)).ok().as_ref() != Some(&text) {
                    fs::write(project.join(file), text)?;
                }
            }
        }
    }
    Ok(())
}

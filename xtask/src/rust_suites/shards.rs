//! The list in `shards.txt`, and the crate root that each of its lines stands for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use crate::files;

pub struct Shard<'a> {
    pub name: &'a str,
    /// A file or a folder of upstream's library.
    pub root: &'a str,
    /// The modules to keep, and flags.
    words: Vec<&'a str>,
}

pub fn parse(text: &str) -> Vec<Shard<'_>> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let shards = lines.map(str::split_whitespace).filter_map(|mut words| {
        Some(Shard {
            name: words.next()?,
            root: words.next()?,
            words: words.collect(),
        })
    });
    shards.collect()
}

impl Shard<'_> {
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        (self.words.iter().copied()).filter(|word| word.starts_with('-'))
    }

    /// Tests compare `type_name` with it.
    pub fn crate_name(&self) -> String {
        let package: &str = self.root.split('/').next().unwrap_or_default();
        let is_whole: bool = self.root.ends_with("/lib.rs") || !self.root.ends_with(".rs");
        match (is_whole, package) {
            (true, "std") => "stdtests".to_owned(),
            (true, _) => package.to_owned(),
            (false, _) => files::stem(Path::new(self.root)).replace('-', "_"),
        }
    }

    /// Makes `folder` a tree of links to the sources, with this shard's own root among them. Gives that root.
    pub fn lay_out(&self, all: &[Self], library: &Path, folder: &Path) -> Result<PathBuf> {
        files::clear(folder)?;
        let package: &str = self.root.split('/').next().unwrap_or_default();
        for file in files::among(library, &[package])? {
            fs::create_dir_all(folder.join(&file).with_file_name(""))?;
            files::link(&library.join(&file), &folder.join(&file))?;
        }
        // alloctests reaches into the source of alloc itself.
        files::link(&library.join("alloc"), &folder.join("alloc"))?;
        let (source, place) = (library.join(self.root), folder.join(self.root));
        let (text, root): (String, PathBuf) = if source.is_dir() {
            (self.of_folder(all, &source)?, place.join("shard-root.rs"))
        } else {
            let text: String = self.of_file(all, &fs::read_to_string(source)?);
            (text, place.with_file_name("shard-root.rs"))
        };
        fs::write(&root, text)?;
        Ok(root)
    }

    fn keeps(&self, all: &[Self], module: &str) -> bool {
        let is_named = (self.words.iter()).any(|word| word.trim_start_matches('+') == module);
        let has_it = |other: &Self| other.root == self.root && other.words.contains(&module);
        is_named || self.words.contains(&"*") && !all.iter().any(has_it)
    }

    /// A root that makes a module of each wanted file in the folder.
    fn of_folder(&self, all: &[Self], folder: &Path) -> Result<String> {
        let (mut features, mut modules) = (BTreeSet::<String>::new(), String::new());
        for file in files::with_extension(folder, "rs")? {
            let (text, name) = (fs::read_to_string(&file)?, files::stem(&file));
            let wanted = |line: &&str| line.starts_with("#![feature(") && !line.contains("windows");
            features.extend(text.split_inclusive('\n').filter(wanted).map(str::to_owned));
            let is_a_root = (all.iter()).any(|it| it.root == format!("{}/{name}.rs", self.root));
            if !is_a_root && self.keeps(all, &name) {
                modules += &format!("#[path = \"{name}.rs\"] mod {};\n", name.replace('-', "_"));
            }
        }
        Ok(String::from_iter(features) + &modules)
    }

    /// The text without the modules that are not wanted. The other lines keep their numbers.
    fn of_file(&self, all: &[Self], text: &str) -> String {
        let is_kept = |line: &str| {
            let module = (line.strip_prefix("mod ")).and_then(|it| it.strip_suffix(";\n"));
            module.is_none_or(|module| self.keeps(all, module))
        };
        let lines = text.split_inclusive('\n');
        String::from_iter(lines.map(|line| if is_kept(line) { line } else { "\n" }))
    }
}

#[test]
fn the_star_keeps_what_no_other_shard_of_that_root_names() {
    let all =
        parse("# A note\ns.one t/lib.rs a +help --cfg=x\ns.rest t/lib.rs *\ns.far u/lib.rs b\n");
    let text = "mod a;\nmod b;\nmod help;\nmod inline {}\n";
    assert_eq!(
        all[0].of_file(&all, text),
        "mod a;\n\nmod help;\nmod inline {}\n"
    );
    assert_eq!(
        all[1].of_file(&all, text),
        "\nmod b;\nmod help;\nmod inline {}\n"
    );
    assert_eq!(Vec::from_iter(all[0].flags()), ["--cfg=x"]);
}

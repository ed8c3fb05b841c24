//! What a build for the GPU read, which cargo must watch on the host crate's behalf.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::TokenStream;
use quote::quote;

use crate::tools::{Built, Tools, failed};

/// The variables that choose the tools, and what they put into an image.
const SETTINGS: [&str; 3] = ["GPUSTD_HOME", "GPUSTD_ARCH", "GPUSTD_PTXAS"];

pub struct Inputs {
    pub files: BTreeSet<PathBuf>,
    variables: BTreeSet<String>,
}

impl Inputs {
    pub fn of(built: &Built, tools: &Tools) -> Result<Self, String> {
        let path = built.image.with_extension("d");
        let rule = fs::read_to_string(&path).map_err(failed("read", &path))?;
        let files = prerequisites(&rule).chain(built.manifests.iter().cloned());
        // Only each crate's own rule has its variables. Those of other images do no harm.
        let profile = path.ancestors().find(|folder| folder.ends_with("release"));
        let rules = (profile.iter())
            .flat_map(|profile| ["deps", "examples"].map(|name| fs::read_dir(profile.join(name))))
            .flatten()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "d"))
            .filter_map(|path| fs::read_to_string(path).ok());
        let mut variables: BTreeSet<String> = SETTINGS.map(str::to_owned).into();
        for rule in rules {
            let settings = rule
                .lines()
                .filter_map(|line| line.strip_prefix("# env-dep:"));
            variables.extend(settings.filter_map(|it| Some(it.split('=').next()?.to_owned())));
        }
        Ok(Self {
            files: files.chain(tools.fingerprint()).collect(),
            variables,
        })
    }

    /// Replaces the files of the package in `folder` with those that its mirror `tree` stands for.
    pub fn unmirror(&mut self, folder: &Path, tree: &Path) {
        let real = |file: &PathBuf| match file.strip_prefix(tree) {
            Ok(rest) => Some(Path::new("/").join(rest)),
            Err(_) => (!file.starts_with(folder)).then(|| file.clone()),
        };
        self.files = self.files.iter().filter_map(real).collect();
    }

    /// Reading a file or a variable makes cargo watch it.
    pub fn items(&self) -> TokenStream {
        let files = (self.files.iter())
            .filter(|file| file.is_absolute() && file.is_file())
            .filter_map(|file| file.to_str());
        let variables = self.variables.iter();
        quote! {
            #(const _: ::core::option::Option<&str> = ::core::option_env!(#variables);)*
            #(const _: usize = ::core::include_bytes!(#files).len();)*
        }
    }
}

/// The files after the colon of the make rule that cargo writes.
fn prerequisites(rule: &str) -> impl Iterator<Item = PathBuf> {
    let list = rule
        .split_once(": ")
        .map_or("", |(_, list)| list)
        .replace("\\ ", "\0");
    let files: Vec<PathBuf> = list
        .split_whitespace()
        .map(|file| file.replace('\0', " ").into())
        .collect();
    files.into_iter()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn paths_in_a_rule_may_hold_spaces() {
        let files: Vec<_> =
            super::prerequisites("/t/a\\ b.gpu: /my\\ code/lib.rs /x.rs\n").collect();
        assert_eq!(files, [Path::new("/my code/lib.rs"), Path::new("/x.rs")]);
    }
}

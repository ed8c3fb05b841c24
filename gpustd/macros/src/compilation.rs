//! What the compiler that runs these macros has been asked to do.

use std::path::{Path, PathBuf};
use std::{env, fs};

pub struct Compilation {
    args: Vec<String>,
}

impl Compilation {
    pub fn of(args: Vec<String>) -> Self {
        Self { args }
    }

    /// None unless this is rustc generating code for the host: not `cargo check`, clippy, rustdoc, an
    /// editor, or the device build itself.
    pub fn current() -> Option<Self> {
        let expand = |word: String| match word.strip_prefix('@').map(fs::read_to_string) {
            Some(Ok(text)) => text.lines().map(str::to_owned).collect(),
            _ => vec![word],
        };
        let words = env::args_os()
            .skip(1)
            .map(|word| word.to_string_lossy().into_owned());
        let this = Self::of(words.flat_map(expand).collect());
        let links = this
            .values("--emit")
            .any(|kinds| kinds.split(',').any(|kind| kind == "link"));
        let for_device = this
            .values("--target")
            .any(|target| target.starts_with("nvptx"));
        (links && !for_device).then_some(this)
    }

    pub fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.args
            .iter()
            .enumerate()
            .filter_map(move |(index, word)| match word.strip_prefix(option)? {
                "" => self.args.get(index + 1).map(String::as_str),
                rest if option.starts_with("--") => rest.strip_prefix('='),
                rest => Some(rest),
            })
    }

    fn codegen(&self, name: &str) -> Option<&str> {
        self.values("-C")
            .filter_map(|option| option.strip_prefix(name)?.strip_prefix('='))
            .last()
    }

    fn switch(&self, name: &str) -> Option<bool> {
        self.codegen(name)
            .map(|value| matches!(value, "on" | "yes" | "y" | "true"))
    }

    /// The crate's root file, as the compiler names it in messages.
    pub fn root(&self) -> Result<PathBuf, String> {
        let root = self
            .args
            .iter()
            .find(|word| word.ends_with(".rs") && !word.starts_with('-'));
        root.map(PathBuf::from)
            .ok_or_else(|| "the crate's root is not a `.rs` file".to_owned())
    }

    pub fn crate_name(&self) -> &str {
        self.values("--crate-name").next().unwrap_or("kernels")
    }

    /// Tells this build of the crate from those with other settings.
    pub fn suffix(&self) -> &str {
        self.codegen("extra-filename")
            .or(self.codegen("metadata"))
            .unwrap_or_default()
            .trim_start_matches('-')
    }

    /// The folder for device builds, in the target folder. All profiles share it.
    pub fn work_folder(&self) -> Result<PathBuf, String> {
        let out = self
            .values("--out-dir")
            .next()
            .and_then(|folder| std::path::absolute(folder).ok());
        let target = out.as_ref().and_then(|folder| folder.ancestors().nth(2));
        target
            .map(|folder| folder.join("gpustd"))
            .ok_or_else(|| "kernels must be built by cargo".to_owned())
    }

    pub fn edition(&self) -> &str {
        self.values("--edition").next().unwrap_or("2015")
    }

    /// The conditions that the command line sets: features, `test`, and those of a build script and
    /// of `RUSTFLAGS`.
    pub fn cfgs(&self) -> Vec<String> {
        let test = self.args.iter().any(|word| word == "--test");
        let cfgs = self.values("--cfg").chain(test.then_some("test"));
        cfgs.map(str::to_owned).collect()
    }

    pub fn features(&self) -> Vec<&str> {
        self.values("--cfg")
            .filter_map(|cfg| cfg.strip_prefix("feature=\"")?.strip_suffix('"'))
            .collect()
    }

    /// Each dependency's name in the source, and its compiled library.
    pub fn externs(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.values("--extern").filter_map(|value| {
            let (name, file) = value.split_once('=')?;
            Some((name.rsplit(':').next()?, Path::new(file)))
        })
    }

    pub fn debug_assertions(&self) -> bool {
        self.switch("debug-assertions")
            .unwrap_or(self.codegen("opt-level").is_none_or(|level| level == "0"))
    }

    pub fn has_debug_info(&self) -> bool {
        self.codegen("debuginfo")
            .is_some_and(|level| !matches!(level, "0" | "none"))
    }

    pub fn overflow_checks(&self) -> bool {
        self.switch("overflow-checks")
            .unwrap_or(self.debug_assertions())
    }
}

//! `cargo gpustd new PATH` and `cargo gpustd init [PATH]`, with cargo's options after the path.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io};

use gpustd_driver::Home;
use serde_json::Value;

use crate::request::usage;
use crate::{Error, cargo, project, registry, toolchain};

/// The first program of a new project.
pub const MAIN: &str = include_str!("../template/main.rs");

/// Takes the place of the empty `[dependencies]`.
const MANIFEST: &str = include_str!("../template/manifest.toml");
const CONFIG: &str = include_str!("../template/config.toml");
/// rust-analyzer does not take these two settings from a `rust-analyzer.toml`.
const EDITOR: &str = include_str!("../template/settings.json");

/// `cargo init` takes a program that it finds in one of these places.
const SOURCES: [&str; 2] = ["src/main.rs", "main.rs"];

pub fn create(home: &Home, verb: &str, args: &[OsString]) -> Result<ExitCode, Error> {
    let is_option = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
    let (path, options): (&Path, &[OsString]) = match args.split_first() {
        Some((path, options)) if !is_option(path) => (path.as_ref(), options),
        _ if verb == "init" => (".".as_ref(), args),
        _ => return Err(usage("new needs the project's path first")),
    };
    // cargo reads the manifests of a workspace that the project joins.
    let settings: Vec<String> = registry::settings(home, &project::Manifests::new());
    refuse_second_copy(home, path, &settings)?;
    let has_program: bool = SOURCES.iter().any(|name| path.join(name).exists());
    let mut command: Command = toolchain::cargo(home);
    command
        .arg(verb)
        .arg(path)
        .args(registry::with(&settings, options));
    let status = command.status();
    if !status
        .map_err(|source| toolchain::not_started(&command, source))?
        .success()
    {
        return Ok(ExitCode::FAILURE);
    }

    let (main, manifest) = (path.join(SOURCES[0]), path.join("Cargo.toml"));
    if main.exists() && !has_program {
        edit(&main, |_| MAIN.to_owned())?;
    }
    edit(&manifest, |old| {
        old.replacen("[dependencies]\n", MANIFEST, 1)
    })?;
    let chosen: [OsString; 2] = ["--manifest-path".into(), manifest.into()];
    let workspace: Value =
        project::workspace(home, &registry::with(&settings, &chosen)).unwrap_or_default();
    equip(workspace["workspace_root"].as_str().map_or(path, Path::new))?;
    let editor: PathBuf = path.join(".vscode/settings.json");
    if !editor.exists() {
        edit(&editor, |_| EDITOR.to_owned())?;
    }
    // This writes the file that the settings include.
    cargo::prepare(home, &mut command, &chosen)?;
    eprintln!("In {}, try: cargo gpustd run", path.display());
    Ok(ExitCode::SUCCESS)
}

/// cargo adds a project to the workspace around it, and one lock file cannot hold two copies of gpustd.
fn refuse_second_copy(home: &Home, path: &Path, settings: &[String]) -> Result<(), Error> {
    let folder: PathBuf = path_clean::clean(std::path::absolute(path).unwrap_or_default());
    let mut outer = folder.ancestors().skip(1).map(|it| it.join("Cargo.toml"));
    let Some(outer) = outer.find(|manifest| manifest.is_file()) else {
        return Ok(());
    };
    let chosen: [OsString; 2] = ["--manifest-path".into(), outer.into()];
    let workspace: Value =
        project::workspace(home, &registry::with(settings, &chosen)).unwrap_or_default();
    let is_other_copy = |(path, manifest): &(PathBuf, toml::Table)| {
        let name = manifest
            .get("package")
            .and_then(|it| it.get("name")?.as_str());
        name == Some("gpustd") && !path.starts_with(home.sources())
    };
    match project::manifests(&workspace)
        .into_iter()
        .find(is_other_copy)
    {
        Some(_) => Err(Error::SecondCopy(
            project::text(&workspace["workspace_root"]).into(),
        )),
        None => Ok(()),
    }
}

/// Tells plain cargo where gpustd is. Settings that the workspace has are kept.
fn equip(root: &Path) -> Result<(), Error> {
    let folder: PathBuf = root.join(".cargo");
    let add = |old: String, new: &str| {
        if old.contains(registry::FILE) {
            old
        } else {
            new.to_owned() + &old
        }
    };
    edit(&folder.join(".gitignore"), |old| {
        add(old, &format!("/{}\n", registry::FILE))
    })?;
    edit(&folder.join("config.toml"), |old| {
        let includes: bool = old
            .parse::<toml::Table>()
            .is_ok_and(|it| it.contains_key("include"));
        if includes && !old.contains(registry::FILE) {
            eprintln!(
                "note: for plain cargo, add this to `include` in {}/config.toml:\n{CONFIG}",
                folder.display()
            );
        }
        if includes { old } else { add(old, CONFIG) }
    })
}

/// A file that does not exist counts as empty.
fn edit(path: &Path, change: impl FnOnce(String) -> String) -> Result<(), Error> {
    let rewrite = || -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let old: String = if path.exists() {
            fs::read_to_string(path)?
        } else {
            String::new()
        };
        fs::write(path, change(old))
    };
    rewrite().map_err(|source| Error::Write {
        path: path.to_owned(),
        source,
    })
}

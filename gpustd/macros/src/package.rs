//! Writes the Cargo package that holds a host crate's device code, with only the dependencies that
//! this code names.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::compilation::Compilation;
use crate::slice::{self, Slice};
use crate::tools::{Tools, failed};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// JSON's strings and arrays are TOML's too.
fn quoted(path: &Path) -> Value {
    path.to_string_lossy().into()
}

/// Leaves an unchanged file alone, so that an edit to host code rebuilds no device code.
fn update(path: &Path, contents: &str) -> Result<bool, String> {
    if path.is_symlink() {
        fs::remove_file(path).map_err(failed("replace", path))?;
    }
    if fs::read(path).is_ok_and(|old| old == contents.as_bytes()) {
        return Ok(false);
    }
    fs::write(path, contents)
        .map(|()| true)
        .map_err(failed("write", path))
}

/// Writes the package into `folder`, and returns the name of the example that is the image.
pub fn write(
    tools: &Tools,
    compilation: &Compilation,
    source: &Path,
    folder: &Path,
    name: &str,
) -> Result<String, String> {
    let manifest = source.join("Cargo.toml");
    let metadata = tools.metadata(&manifest)?;
    let is_ours = |package: &&Value| Path::new(text(&package["manifest_path"])) == manifest;
    let package = list(&metadata["packages"]).iter().find(is_ours);
    let package = package.ok_or_else(|| format!("cargo does not list {}", manifest.display()))?;
    let workspace = Path::new(text(&metadata["workspace_root"]));

    let root = std::path::absolute(compilation.root()?).map_err(failed("find", source))?;
    let library = list(&package["targets"]).iter().find(|target| {
        list(&target["kind"])
            .iter()
            .any(|kind| kind == "lib" || kind == "rlib")
            && compilation.has_dependency(text(&target["name"]))
    });
    let library =
        library.map(|target| (text(&target["name"]), Path::new(text(&target["src_path"]))));
    let slice = slice::cut(&root, library, compilation.is_test())?;

    // Files keep their paths from the workspace's root, so panics name them as the host's would.
    let base = workspace
        .ancestors()
        .find(|base| slice.files.iter().all(|(file, _)| file.starts_with(base)));
    let base = base.unwrap_or(workspace);
    let relative = |file: &Path| file.strip_prefix(base).unwrap_or(file).to_owned();
    mirror(&slice, base, folder)?;

    let target = name.replace('-', "_");
    let mut toml = format!(
        "[workspace]\nresolver = \"3\"\n\n[package]\nname = \"device-{name}\"\nversion = {}\nedition = {}\nbuild = false\n\
         autolib = false\nautobins = false\nautoexamples = false\nautotests = false\nautobenches = false\n\n\
         [[example]]\nname = \"{target}\"\ncrate-type = [\"cdylib\"]\npath = {}\n\n\
         [lints.rust]\nwarnings = \"allow\"\n\n\
         [profile.release.package.device-{name}]\ndebug-assertions = {}\noverflow-checks = {}\ndebug = {}\n\n",
        package["version"],
        package["edition"],
        quoted(&relative(&root)),
        compilation.debug_assertions(),
        compilation.overflow_checks(),
        compilation.has_debug_info(),
    );
    if let Some((name, path)) = library.filter(|(name, _)| slice.names.contains(*name)) {
        let _ = writeln!(
            toml,
            "[lib]\nname = \"{name}\"\npath = {}\n",
            quoted(&relative(path))
        );
    }
    let features = compilation.features();
    let _ = writeln!(toml, "[features]");
    let own: Vec<&str> = features
        .iter()
        .copied()
        .filter(|name| *name != "default")
        .collect();
    let _ = writeln!(toml, "default = {}", Value::from(own.clone()));
    own.iter()
        .for_each(|name| _ = writeln!(toml, "\"{name}\" = []"));
    toml += &dependencies(package, compilation, &slice.names);
    toml += &patches(workspace);

    let (lock, copy) = (
        fs::read_to_string(workspace.join("Cargo.lock")),
        folder.join("Cargo.lock.host"),
    );
    let changed = update(&folder.join("Cargo.toml"), &toml)?;
    // Starting from the host's lock file gives the device the same versions.
    if let Ok(lock) = lock
        && (update(&copy, &lock)? || changed)
    {
        update(&folder.join("Cargo.lock"), &lock)?;
    }
    Ok(target)
}

/// Writes the sliced files, and links their neighbours so that `include_str!` still finds them.
fn mirror(slice: &Slice, base: &Path, folder: &Path) -> Result<(), String> {
    let place = |path: &Path| folder.join(path.strip_prefix(base).unwrap_or(path));
    let parents = slice
        .files
        .iter()
        .flat_map(|(file, _)| file.ancestors().skip(1));
    let parents: BTreeSet<&Path> = parents.filter(|parent| parent.starts_with(base)).collect();
    // Outer folders come first, so nothing is ever written through a link.
    for parent in &parents {
        let copy: PathBuf = place(parent).components().collect();
        if copy.is_symlink() {
            fs::remove_file(&copy).map_err(failed("replace", &copy))?;
        }
        fs::create_dir_all(&copy).map_err(failed("make", &copy))?;
    }
    for (file, contents) in &slice.files {
        update(&place(file), contents)?;
    }
    for entry in parents.iter().flat_map(fs::read_dir).flatten().flatten() {
        let (path, name) = (
            entry.path(),
            entry.file_name().to_string_lossy().into_owned(),
        );
        let is_ours = name.starts_with('.') || name.starts_with("Cargo.") || name == "ptx";
        if !is_ours && name != "target" && !folder.starts_with(&path) {
            // It fails for what is there already.
            let _ = symlink(&path, place(&path));
        }
    }
    Ok(())
}

fn dependencies(package: &Value, compilation: &Compilation, names: &BTreeSet<String>) -> String {
    let key = |dependency: &Value| {
        dependency["rename"]
            .as_str()
            .unwrap_or(text(&dependency["name"]))
            .to_owned()
    };
    let usable = list(&package["dependencies"]).iter().filter(|dependency| {
        match text(&dependency["kind"]) {
            "build" => false,
            _ => {
                let name = key(dependency).replace('-', "_");
                // One that is only for the GPU's target is not among the host's.
                let is_present = compilation.has_dependency(&name)
                    || !dependency["target"].is_null() && dependency["optional"] == false;
                is_present && (names.contains(&name) || name == "gpustd")
            }
        }
    });
    let enabled: Vec<&str> = compilation
        .features()
        .into_iter()
        .flat_map(|feature| list(&package["features"][feature]))
        .map(text)
        .collect();
    let usable: Vec<&Value> = usable.collect();
    let mut toml = String::new();
    let mut written: BTreeSet<(String, &str)> = BTreeSet::new();
    for dependency in &usable {
        let (key_name, target) = (key(dependency), text(&dependency["target"]));
        if !written.insert((key_name.clone(), target)) {
            continue;
        }
        // A crate may be listed twice, as tests may need more of its features.
        let listings = usable
            .iter()
            .filter(|other| key(other) == key_name && other["target"] == dependency["target"]);
        let through_ours = enabled.iter().filter_map(|item| {
            let (owner, feature) = item.split_once('/')?;
            (owner.trim_end_matches('?') == key_name).then_some(feature)
        });
        let features: Vec<&str> = listings
            .clone()
            .flat_map(|listing| list(&listing["features"]))
            .map(text)
            .chain(through_ours)
            .collect();
        let table = match target {
            "" => String::new(),
            _ => format!("target.{}.", dependency["target"]),
        };
        let _ = writeln!(
            toml,
            "\n[{table}dependencies.{key_name}]\npackage = {}\ndefault-features = {}\nfeatures = {}\n{}",
            dependency["name"],
            listings
                .clone()
                .any(|listing| listing["uses_default_features"] == true),
            Value::from(features),
            origin(dependency),
        );
    }
    toml
}

/// The keys that say where a dependency comes from.
fn origin(dependency: &Value) -> String {
    if dependency["path"].is_string() {
        return format!("path = {}", dependency["path"]);
    }
    if let Some(address) = text(&dependency["source"]).strip_prefix("git+") {
        let (address, query) = address.split_once('?').unwrap_or((address, ""));
        let reference = query
            .split_once('=')
            .map(|(key, value)| format!("{key} = {}", Value::from(value.replace("%2F", "/"))));
        return format!(
            "git = {}\n{}",
            Value::from(address),
            reference.unwrap_or_default()
        );
    }
    let registry = dependency["registry"]
        .as_str()
        .map(|index| format!("registry-index = {}", Value::from(index)));
    format!(
        "version = {}\n{}",
        dependency["req"],
        registry.unwrap_or_default()
    )
}

/// The workspace's `[patch]` tables, which cargo's metadata leaves out.
fn patches(workspace: &Path) -> String {
    let manifest = fs::read_to_string(workspace.join("Cargo.toml")).unwrap_or_default();
    let (mut toml, mut inside) = (String::new(), false);
    for line in manifest.lines().map(str::trim) {
        if line.starts_with('[') {
            inside = line.starts_with("[patch");
        }
        if !inside {
            continue;
        }
        let path = line
            .split_once("path = \"")
            .and_then(|(before, rest)| Some((before, rest.split_once('"')?)));
        let _ = match path {
            Some((before, (path, after))) => writeln!(
                toml,
                "{before}path = {}{after}",
                quoted(&workspace.join(path))
            ),
            None => writeln!(toml, "{line}"),
        };
    }
    toml
}

//! Writes the device package's manifest and lock file.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::dependencies::Dependency;
use super::{Feature, Package, TREE};
use crate::mirror::place;
use crate::slice::Crate;
use crate::tools::{failed, update};

/// `extra` are features to add to those that the package asks of its `dependencies`.
pub fn write(
    package: &Package<'_>,
    library: Option<&Crate>,
    dependencies: &[Dependency],
    extra: &[Feature],
) -> Result<(), String> {
    let Package {
        compilation,
        main,
        folder,
        ..
    } = package;
    let target = |krate: &Crate, kind: &str| {
        let path = place(TREE.as_ref(), &krate.root);
        json!({ "name": krate.name, "path": path, "edition": krate.edition, "crate-type": [kind] })
    };
    let unchecked = json!({ "debug-assertions": false, "overflow-checks": false });
    let mut manifest = json!({
        "workspace": { "resolver": "3" },
        "package": {
            "name": package.name, "version": package.host["version"], "edition": main.edition,
            "build": false, "autolib": false, "autobins": false, "autoexamples": false,
            "autotests": false, "autobenches": false,
        },
        "example": [target(main, "cdylib")],
        "lints": { "rust": { "warnings": "allow" } },
        "profile": { "release": {
            "debug-assertions": compilation.debug_assertions(),
            "overflow-checks": compilation.overflow_checks(),
            "build-override": unchecked,
            "package": { &package.name: { "debug": compilation.has_debug_info() }, "gpustd": unchecked },
        } },
        "patch": patches(&package.workspace)?,
    });
    if let Some(library) = library {
        manifest["lib"] = target(library, "lib");
    }
    for (table, settings) in [
        ("package", &package.host["metadata"]["gpustd"]),
        ("workspace", &package.workspace_settings),
    ] {
        if !settings.is_null() {
            manifest[table]["metadata"]["gpustd"] = settings.clone();
        }
    }
    // The cut takes code for Linux to be the host's.
    manifest["package"]["metadata"]["gpustd"]["linux"] = false.into();
    for dependency in dependencies {
        let added = extra.iter().filter(|(key, _)| *key == dependency.key);
        let features = dependency
            .features
            .iter()
            .chain(added.map(|(_, name)| name));
        let mut entry = dependency.entry.clone();
        entry["features"] = features.cloned().collect();
        let table = match &dependency.target {
            Some(condition) => &mut manifest["target"][condition],
            None => &mut manifest,
        };
        table["dependencies"][&dependency.key] = entry;
    }
    let text =
        toml::to_string(&manifest).map_err(|error| format!("cannot write a manifest: {error}"))?;

    let changed = update(&folder.join("Cargo.toml"), &text)?;
    // Starting from the host's lock file gives the device the same versions.
    if let Ok(lock) = fs::read_to_string(package.workspace.join("Cargo.lock"))
        && (update(&folder.join("Cargo.lock.host"), &lock)? || changed)
    {
        update(&folder.join("Cargo.lock"), &lock)?;
    }
    Ok(())
}

/// The workspace's `[patch]` tables, which cargo's metadata leaves out, with absolute paths.
fn patches(workspace: &Path) -> Result<Map<String, Value>, String> {
    let path = workspace.join("Cargo.toml");
    let text = fs::read_to_string(&path).map_err(failed("read", &path))?;
    let manifest: Value =
        toml::from_str(&text).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut tables = manifest["patch"].as_object().cloned().unwrap_or_default();
    for table in tables.values_mut().filter_map(Value::as_object_mut) {
        for entry in table.values_mut() {
            if let Some(path) = entry["path"].as_str() {
                entry["path"] = workspace.join(path).to_string_lossy().into();
            }
        }
    }
    Ok(tables)
}

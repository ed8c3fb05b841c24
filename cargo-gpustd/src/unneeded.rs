//! Finds the dependencies that cargo will build in vain.
//!
//! cargo has heard of Linux, so it builds what any package wants on Linux. A package that does not see Linux
//! cannot use that, and means it for the host: it may well be C. The driver builds such crates empty.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use cargo_platform::{Cfg, Platform};
use gpustd_driver::{Home, TARGET, sees_linux};
use serde_json::Value;

/// The options that `cargo metadata` must share with the build: those with a value, and those without.
const VALUED: [&str; 2] = ["--manifest-path", "--config"];
const PLAIN: [&str; 3] = ["--offline", "--locked", "--frozen"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn output(command: &mut Command) -> Option<Vec<u8>> {
    command
        .output()
        .ok()
        .filter(|done| done.status.success())
        .map(|done| done.stdout)
}

fn metadata(mut command: Command, args: &[OsString], more: &[&str]) -> Option<Value> {
    command.args(["metadata", "--format-version=1"]).args(more);
    let mut words = args.iter().take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        match word.to_string_lossy().split('=').next() {
            Some(name) if VALUED.contains(&name) && word == name => {
                command.arg(word).args(words.next())
            }
            Some(name) if VALUED.contains(&name) || PLAIN.contains(&name) => command.arg(word),
            _ => continue,
        };
    }
    serde_json::from_slice(&output(&mut command)?).ok()
}

fn is_bare(package: &Value) -> bool {
    let folder: &Path = Path::new(text(&package["manifest_path"]))
        .parent()
        .unwrap_or(Path::new(""));
    matches!(sees_linux(text(&package["name"]), folder), Ok(false))
}

/// Each as `NAME@VERSION`. None if there can be none, or if cargo finds fault with the project, which the build will say.
pub fn find(home: &Home, cargo: fn(&Home) -> Command, args: &[OsString]) -> Option<Vec<String>> {
    let names_linux = |dependency: &Value| {
        ["unix", "linux", "gnu"]
            .iter()
            .any(|word| text(&dependency["target"]).contains(word))
    };
    // Only then is the whole graph worth its time.
    list(&metadata(cargo(home), args, &["--no-deps"])?["packages"])
        .iter()
        .find(|package| {
            list(&package["dependencies"]).iter().any(names_linux) && is_bare(package)
        })?;
    let graph: Value = metadata(
        cargo(home),
        args,
        &["--all-features", "--filter-platform", TARGET],
    )?;
    let conditions: Vec<u8> =
        output(Command::new(home.program("gpustd-rustc")).args(["--print=cfg", "--linux=false"]))?;
    let conditions: Vec<Cfg> = String::from_utf8_lossy(&conditions)
        .lines()
        .filter_map(|line| line.parse().ok())
        .collect();
    let holds = |kind: &Value| {
        let platform: Option<Platform> = kind["target"]
            .as_str()
            .and_then(|target| target.parse().ok());
        platform.is_none_or(|platform| platform.matches(TARGET, &conditions))
    };

    let by_id = |items| -> HashMap<&str, &Value> {
        list(items)
            .iter()
            .map(|item| (text(&item["id"]), item))
            .collect()
    };
    let (packages, nodes) = (by_id(&graph["packages"]), by_id(&graph["resolve"]["nodes"]));
    let mut pending: Vec<&str> = list(&graph["workspace_members"]).iter().map(text).collect();
    // A member that another depends on may be one of those that are only for the host.
    let is_dependency = |id: &str| {
        nodes
            .values()
            .any(|node| list(&node["dependencies"]).iter().any(|other| other == id))
    };
    pending.retain(|id| !is_dependency(id) || graph["resolve"]["root"] == *id);
    let mut needed: HashSet<&str> = HashSet::new();
    while let Some(id) = pending.pop() {
        if needed.insert(id) {
            let (package, edges) = (packages.get(id)?, list(&nodes.get(id)?["deps"]));
            let is_used =
                |edge: &&Value| list(&edge["dep_kinds"]).iter().any(holds) || !is_bare(package);
            pending.extend(edges.iter().filter(is_used).map(|edge| text(&edge["pkg"])));
        }
    }
    let unneeded = packages.iter().filter(|(id, _)| !needed.contains(*id));
    let mut names: Vec<String> = unneeded
        .map(|(_, package)| format!("{}@{}", text(&package["name"]), text(&package["version"])))
        .collect();
    names.sort();
    Some(names)
}

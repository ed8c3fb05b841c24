//! A package's dependencies, as the device's manifest lists them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::compilation::Compilation;
use crate::record::Record;
use crate::tools::{list, text};

pub struct Dependency {
    /// Its name in the manifest.
    pub key: String,
    /// Its name in the source.
    pub name: String,
    /// The condition of its table, if it has one.
    pub target: Option<String>,
    /// Its entry, without features.
    pub entry: Value,
    /// The features that the package asks for.
    pub features: BTreeSet<String>,
    /// None if the manifest tells the host's build of it from the device's.
    pub record: Option<Record>,
}

impl Dependency {
    pub fn without_features(mut self) -> Self {
        self.features.clear();
        self.entry["default-features"] = json!(false);
        self
    }
}

/// Those that the crate may use. `package` is from cargo's metadata.
pub fn of(package: &Value, compilation: &Compilation) -> Vec<Dependency> {
    let key_of = |listing: &Value| {
        let key = listing["rename"].as_str();
        key.unwrap_or(text(&listing["name"])).to_owned()
    };
    let listings = list(&package["dependencies"]).iter();
    let listings: Vec<&Value> = listings.filter(|it| it["kind"] != "build").collect();
    let enabled: Vec<&str> = (compilation.features().into_iter())
        .flat_map(|feature| list(&package["features"][feature]))
        .map(text)
        .collect();

    let mut dependencies: Vec<Dependency> = Vec::new();
    for listing in &listings {
        let (key, target) = (
            key_of(listing),
            listing["target"].as_str().map(str::to_owned),
        );
        let plain = key.replace('-', "_");
        let on_host = compilation.externs().find_map(|(name, file)| {
            let record = Record::find(file, text(&listing["name"]));
            let is_own_name = listing["rename"].is_null()
                && record.as_ref().is_some_and(|record| record.library == name);
            (name == plain || is_own_name).then(|| (name.to_owned(), record))
        });
        // One that is only for the GPU's target is not among the host's.
        let is_enabled = listing["optional"] == false
            || enabled.iter().any(|item| {
                item.strip_prefix("dep:") == Some(&key) || item.starts_with(&format!("{key}/"))
            });
        let Some((name, record)) =
            on_host.or((target.is_some() && is_enabled).then_some((plain, None)))
        else {
            continue;
        };
        if (dependencies.iter()).any(|known| known.key == key && known.target == target) {
            continue;
        }
        // A crate may be listed twice, as tests may need more of its features.
        let namesakes = listings.iter().filter(|other| key_of(other) == key);
        let is_for_all = namesakes.clone().all(|other| other["target"].is_null());
        let twins: Vec<&&Value> = namesakes
            .filter(|other| other["target"] == listing["target"])
            // Where the host's record has the features, it knows whether the tests' are among them.
            .filter(|other| *other == listing || !(is_for_all && record.is_some()))
            .collect();
        let through_ours = enabled.iter().filter_map(|item| {
            let (owner, feature) = item.split_once('/')?;
            (owner.trim_end_matches('?') == key).then_some(feature)
        });
        let features = (twins.iter().flat_map(|twin| list(&twin["features"])))
            .map(text)
            .chain(through_ours);
        let mut entry = origin(listing);
        entry["package"] = listing["name"].clone();
        entry["default-features"] =
            json!(twins.iter().any(|it| it["uses_default_features"] == true));
        dependencies.push(Dependency {
            features: features.map(str::to_owned).collect(),
            record: record.filter(|_| is_for_all),
            key,
            name,
            target,
            entry,
        });
    }
    dependencies
}

/// The keys that say where a dependency comes from.
fn origin(listing: &Value) -> Value {
    if listing["path"].is_string() {
        return json!({ "path": listing["path"] });
    }
    if let Some(address) = text(&listing["source"]).strip_prefix("git+") {
        let (address, query) = address.split_once('?').unwrap_or((address, ""));
        let mut entry = json!({ "git": address });
        if let Some((key, value)) = query.split_once('=') {
            entry[key] = value.replace("%2F", "/").into();
        }
        return entry;
    }
    match &listing["registry"] {
        Value::Null => json!({ "version": listing["req"] }),
        index => json!({ "version": listing["req"], "registry-index": index }),
    }
}

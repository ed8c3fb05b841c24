//! Builds the Cargo package that holds a host crate's device code, with only the dependencies that
//! this code names.

mod dependencies;
mod manifest;
mod wrapper;

use std::fs;
use std::path::{Path, PathBuf};

use dependencies::Dependency;
use serde_json::{Value, json};

use crate::compilation::Compilation;
use crate::mirror::Mirror;
use crate::record;
use crate::slice::{Crate, Cut, normal};
use crate::tools::{self, Built, Tools, failed, hash, list, text, update};

/// The package's folder that mirrors the source.
pub const TREE: &str = "tree";

/// A dependency's key, and one of its features.
type Feature = (String, String);

pub struct Package<'a> {
    compilation: &'a Compilation,
    name: String,
    folder: &'a Path,
    /// The host's package, in cargo's metadata.
    host: Value,
    pub workspace: PathBuf,
    workspace_settings: Value,
    pub main: Crate,
    /// The package's own library, if the crate may use it.
    pub library: Option<Crate>,
}

impl<'a> Package<'a> {
    /// The package that goes into `folder`, for the host's package of this `manifest`.
    pub fn new(
        tools: &Tools,
        compilation: &'a Compilation,
        manifest: &Path,
        folder: &'a Path,
    ) -> Result<Self, String> {
        let metadata = tools.metadata(manifest)?;
        let is_ours = |package: &&Value| Path::new(text(&package["manifest_path"])) == manifest;
        let host = list(&metadata["packages"]).iter().find(is_ours);
        let host = host.ok_or_else(|| format!("cargo does not list {}", manifest.display()))?;
        let root = compilation.root()?;
        let main = Crate {
            name: compilation.crate_name().to_owned(),
            root: normal(&std::path::absolute(&root).map_err(failed("find", &root))?),
            edition: compilation.edition().to_owned(),
            cfgs: compilation.cfgs(),
        };
        let library = list(&host["targets"]).iter().find(|target| {
            list(&target["kind"])
                .iter()
                .any(|kind| kind == "lib" || kind == "rlib")
                && compilation
                    .externs()
                    .any(|(name, _)| target["name"] == name)
        });
        let library = library.map(|target| Crate {
            name: text(&target["name"]).to_owned(),
            root: normal(text(&target["src_path"]).as_ref()),
            edition: text(&target["edition"]).to_owned(),
            cfgs: main
                .cfgs
                .iter()
                .filter(|cfg| *cfg != "test")
                .cloned()
                .collect(),
        });
        Ok(Self {
            compilation,
            name: format!("device-{}-{}", main.name, compilation.suffix()),
            folder,
            host: host.clone(),
            workspace: text(&metadata["workspace_root"]).into(),
            workspace_settings: metadata["metadata"]["gpustd"].clone(),
            main,
            library,
        })
    }

    pub fn build(&self, tools: &Tools, cut: &Cut, target_folder: &Path) -> Result<Built, String> {
        let _mirror = Mirror::write(&self.folder.join(TREE), &cut.device)?;
        let cfgs = record::global_cfgs(self.compilation)?;
        let mut cargo = tools.cargo(&self.folder.join("Cargo.toml"), &cfgs, target_folder);
        cargo.args(["--example", &self.main.name]);
        cargo.env("RUSTC_WORKSPACE_WRAPPER", wrapper::write(self)?);
        let library = (self.library.as_ref()).filter(|library| cut.heads.contains(&library.name));
        let mut build = |dependencies: &[Dependency], extra: &[Feature]| {
            manifest::write(self, library, dependencies, extra)?;
            tools::build(&mut cargo)
        };

        let all = dependencies::of(&self.host, self.compilation).into_iter();
        let (mut listed, others): (Vec<Dependency>, Vec<Dependency>) =
            all.partition(|it| cut.heads.contains(&it.name) || it.name == "gpustd");
        let built = self.with_host_features(&listed, &mut build)?;
        // A dependency that the kernels reach only through another gets the host's features too.
        // What the package asks of it is for host code, so none of them is a must.
        let named = listed.len();
        for dependency in others {
            if let Some(record) = &dependency.record
                && built.libraries.contains(&record.library)
                && !record.features()?.is_empty()
            {
                listed.push(dependency.without_features());
            }
        }
        match listed.len() == named {
            true => Ok(built),
            false => self.with_host_features(&listed, &mut build),
        }
    }

    /// Builds with the features that the dependencies have on the host, where other crates and the
    /// command line add to them. One that keeps a dependency from compiling is left to the host.
    fn with_host_features(
        &self,
        dependencies: &[Dependency],
        build: &mut impl FnMut(&[Dependency], &[Feature]) -> Result<Built, String>,
    ) -> Result<Built, String> {
        let mut wanted: Vec<Feature> = Vec::new();
        for Dependency {
            key,
            features,
            record,
            ..
        } in dependencies
        {
            for feature in record
                .as_ref()
                .map_or(Ok(Vec::new()), |record| record.features())?
            {
                wanted.extend((!features.contains(&feature)).then(|| (key.clone(), feature)));
            }
        }
        // Finding them takes a build for each, so the answer is kept.
        let lock = fs::read(self.workspace.join("Cargo.lock")).ok();
        let memo = (self.folder).join(format!("features-{:016x}", hash((&wanted, lock))));
        if let Ok(Ok(usable)) =
            fs::read(&memo).map(|json| serde_json::from_slice::<Vec<Feature>>(&json))
        {
            return build(dependencies, &usable);
        }

        let is_ours = |errors: &str| errors.contains(&format!("could not compile `{}`", self.name));
        let mut attempt = |extra: &[Feature]| match build(dependencies, extra) {
            Err(errors) if !is_ours(&errors) => Err(errors),
            result => Ok(result),
        };
        if let Ok(result) = attempt(&wanted) {
            return result;
        }
        let (mut result, mut usable) = (attempt(&[])?, Vec::new());
        for feature in wanted {
            usable.push(feature);
            match attempt(&usable) {
                Ok(fuller) => result = fuller,
                Err(_) => _ = usable.pop(),
            }
        }
        update(&memo, &json!(usable).to_string())?;
        // A failed attempt may have removed the image.
        result.and_then(|_| build(dependencies, &usable))
    }
}

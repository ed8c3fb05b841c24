//! Running the installed toolchain from inside a host build.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

const TARGET: &str = "nvptx64-nvidia-cuda-std";

/// The outer build's settings, which are for the host's compiler.
const HOST_VARIABLES: [&str; 11] = [
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_TARGET",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_MAKEFLAGS",
    "CARGO_PRIMARY_PACKAGE",
    "CARGO_BIN_NAME",
    "MAKEFLAGS",
    "MFLAGS",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WRAPPER",
    "RUSTFLAGS",
];

/// An installation of gpustd.
pub struct Tools {
    home: PathBuf,
}

/// What a build for the GPU made.
pub struct Built {
    pub image: PathBuf,
    pub crate_name: String,
    /// The manifests of the packages that are in local folders.
    pub manifests: Vec<PathBuf>,
    /// The names of the libraries that were built for the GPU.
    pub libraries: Vec<String>,
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Leaves an unchanged file alone, so that an edit to host code rebuilds no device code. Returns
/// whether it wrote.
pub fn update(path: &Path, contents: &str) -> Result<bool, String> {
    if fs::read(path).is_ok_and(|old| old == contents.as_bytes()) {
        return Ok(false);
    }
    fs::write(path, contents)
        .map(|()| true)
        .map_err(failed("write", path))
}

pub fn failed(action: &str, path: &Path) -> impl FnOnce(std::io::Error) -> String {
    let what = format!("cannot {action} {}", path.display());
    move |error| format!("{what}: {error}")
}

pub fn output(command: &mut Command) -> Result<String, String> {
    let output = command
        .output()
        .map_err(failed("run", command.get_program().as_ref()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(String::from_utf8_lossy(&output.stderr)
            .trim_end()
            .to_owned()),
    }
}

impl Tools {
    /// The installation in `$GPUSTD_HOME`, else the one on the `PATH`, else the one in `~/.gpustd`.
    pub fn find() -> Result<Self, String> {
        let on_path = || {
            let path = env::var_os("PATH")?;
            let program = env::split_paths(&path)
                .find_map(|folder| folder.join("cargo-gpustd").canonicalize().ok())?;
            Some(program.parent()?.parent()?.to_owned())
        };
        let home = (env::var_os("GPUSTD_HOME")
            .filter(|home| !home.is_empty())
            .map(PathBuf::from))
        .or_else(on_path)
        .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".gpustd"));
        let tools = Self { home };
        if tools.fingerprint().iter().all(|file| file.is_file()) {
            return Ok(tools);
        }
        Err(format!(
            "gpustd is not installed in {}; run `scripts/setup.sh --std`, or set GPUSTD_HOME",
            tools.home.display()
        ))
    }

    /// Small files that change when the installation does.
    pub fn fingerprint(&self) -> [PathBuf; 2] {
        ["sysroot/stamp", "bin/gpustd-link"].map(|name| self.home.join(name))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.home.join(program));
        for name in HOST_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    /// What cargo knows of the manifest's workspace, without its dependencies.
    pub fn metadata(&self, manifest: &Path) -> Result<Value, String> {
        let mut cargo = self.command("toolchain/bin/cargo");
        cargo.args([
            "metadata",
            "--no-deps",
            "--format-version=1",
            "--manifest-path",
        ]);
        serde_json::from_str(&output(cargo.arg(manifest))?).map_err(|error| error.to_string())
    }

    /// The command that builds a package, optimised, with `cfgs` set in every crate.
    pub fn cargo(&self, manifest: &Path, cfgs: &[String], target_folder: &Path) -> Command {
        let mut cargo = self.command("bin/cargo-gpustd");
        cargo.args([
            "build",
            "--quiet",
            "--release",
            "--message-format=json-render-diagnostics",
        ]);
        cargo.arg("--manifest-path").arg(manifest);
        cargo.arg("--target-dir").arg(target_folder);
        // A `build-dir` that is shared with the outer build would deadlock on its lock.
        let folder = Value::from(target_folder.to_string_lossy());
        cargo.arg(format!("--config=build.build-dir={folder}"));
        if !cfgs.is_empty() {
            let flags: Value = cfgs.iter().map(|cfg| format!("--cfg={cfg}")).collect();
            cargo.arg(format!("--config=target.{TARGET}.rustflags={flags}"));
        }
        cargo
    }

    /// The texts of the image's parts that hold entries. `scratch` is a folder to use.
    pub fn entries(&self, image: &Path, scratch: &Path) -> Result<Vec<String>, String> {
        let _ = fs::remove_dir_all(scratch);
        let mut launcher = self.command("bin/gpustd-run");
        output(
            launcher
                .env_clear()
                .arg("--emit-ptx")
                .arg(scratch)
                .arg(image),
        )?;
        let files = fs::read_dir(scratch)
            .map_err(failed("read", scratch))?
            .flatten()
            .filter(|file| !file.file_name().to_string_lossy().contains("-sm_"));
        let texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
        let texts = texts.filter(|text| text.contains(".entry ")).collect();
        let _ = fs::remove_dir_all(scratch);
        Ok(texts)
    }
}

/// Runs a [`Tools::cargo`] command that selects one target.
pub fn build(cargo: &mut Command) -> Result<Built, String> {
    let messages = output(cargo)?;
    let artifacts: Vec<Value> = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["reason"] == "compiler-artifact")
        .collect();
    let file = |artifact: &Value, is_wanted: fn(&str) -> bool| {
        let mut files = list(&artifact["filenames"]).iter().map(text);
        files.find(|file| is_wanted(file)).map(PathBuf::from)
    };
    let name = |artifact: &Value| text(&artifact["target"]["name"]).replace('-', "_");
    let (image, crate_name) = (artifacts.iter().rev())
        .find_map(|last| Some((file(last, |file| file.ends_with(".gpu"))?, name(last))))
        .ok_or("it makes no image; add `crate-type = [\"cdylib\"]` under `[lib]`")?;
    Ok(Built {
        image,
        crate_name,
        manifests: (artifacts.iter())
            .filter(|artifact| text(&artifact["package_id"]).starts_with("path+"))
            .map(|artifact| text(&artifact["manifest_path"]).into())
            .collect(),
        libraries: (artifacts.iter())
            .filter(|artifact| file(artifact, |file| file.contains(TARGET)).is_some())
            .map(name)
            .collect(),
    })
}

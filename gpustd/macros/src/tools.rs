//! Running the installed toolchain from inside a host build.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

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

pub fn failed(action: &str, path: &Path) -> impl FnOnce(std::io::Error) -> String {
    let what = format!("cannot {action} {}", path.display());
    move |error| format!("{what}: {error}")
}

fn output(command: &mut Command) -> Result<String, String> {
    for name in HOST_VARIABLES {
        command.env_remove(name);
    }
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

    /// What cargo knows of the manifest's workspace, without its dependencies.
    pub fn metadata(&self, manifest: &Path) -> Result<Value, String> {
        let mut cargo = Command::new(self.home.join("toolchain/bin/cargo"));
        cargo.args([
            "metadata",
            "--no-deps",
            "--format-version=1",
            "--manifest-path",
        ]);
        serde_json::from_str(&output(cargo.arg(manifest))?).map_err(|error| error.to_string())
    }

    /// Builds one optimised target, and returns the path of its image.
    pub fn build(
        &self,
        manifest: &Path,
        target: &[&str],
        target_folder: &Path,
    ) -> Result<PathBuf, String> {
        let mut cargo = Command::new(self.home.join("bin/cargo-gpustd"));
        cargo.args([
            "build",
            "--quiet",
            "--release",
            "--message-format=json-render-diagnostics",
        ]);
        cargo
            .args(target)
            .arg("--manifest-path")
            .arg(manifest)
            .arg("--target-dir")
            .arg(target_folder);
        // A `build-dir` that is shared with the outer build would deadlock on its lock.
        let folder = Value::from(target_folder.to_string_lossy());
        cargo
            .arg("--config")
            .arg(format!("build.build-dir={folder}"));
        let messages = output(&mut cargo)?;
        let image = |line: &str| {
            let message: Value = serde_json::from_str(line).ok()?;
            let mut files = message["filenames"]
                .as_array()?
                .iter()
                .filter_map(Value::as_str);
            files.find(|file| file.ends_with(".gpu")).map(PathBuf::from)
        };
        messages.lines().rev().find_map(image).ok_or_else(|| {
            format!(
                "{} makes no image; add `crate-type = [\"cdylib\"]` under `[lib]`",
                manifest.display()
            )
        })
    }

    /// The texts of the image's parts that hold entries. `scratch` is a folder to use.
    pub fn entries(&self, image: &Path, scratch: &Path) -> Result<Vec<String>, String> {
        let _ = fs::remove_dir_all(scratch);
        let mut launcher = Command::new(self.home.join("bin/gpustd-run"));
        output(
            launcher
                .env_clear()
                .arg("--emit-ptx")
                .arg(scratch)
                .arg(image),
        )?;
        let files = fs::read_dir(scratch)
            .map_err(failed("read", scratch))?
            .flatten();
        let texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
        let texts = texts.filter(|text| text.contains(".entry ")).collect();
        let _ = fs::remove_dir_all(scratch);
        Ok(texts)
    }
}

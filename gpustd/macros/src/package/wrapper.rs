//! The script through which cargo compiles the device's package. It gives each crate the conditions,
//! variables and file names that it has on the host, for which a manifest has no words.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{Package, TREE};
use crate::mirror::place;
use crate::slice::Crate;
use crate::tools::{failed, hash, update};

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Returns the script's path. That follows from its text, as cargo watches only the path.
pub fn write(package: &Package<'_>) -> Result<PathBuf, String> {
    let is_cargos = |name: &str| {
        let starts = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_NAME"];
        starts.iter().any(|start| name.starts_with(start))
    };
    let mut exports: Vec<String> = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| is_cargos(name))
        .map(|(name, value)| format!("{name}={}", quoted(&value)))
        .collect();
    exports.sort();

    let here = env::current_dir().map_err(failed("find", ".".as_ref()))?;
    let mut renames = vec![
        (package.folder.to_owned(), here.as_path()),
        (TREE.into(), Path::new("/")),
    ];
    if package.compilation.root()?.is_relative() {
        renames.push((place(TREE.as_ref(), &here), Path::new("")));
    }
    let options = |krate: &Crate| -> String {
        let cfgs = krate.cfgs.iter().map(|cfg| format!("--cfg={cfg}"));
        let renames = (renames.iter())
            .map(|(from, to)| format!("--remap-path-prefix={}={}", from.display(), to.display()));
        cfgs.chain(renames)
            .map(|word| quoted(&word) + " ")
            .collect()
    };
    let script = format!(
        "#!/bin/sh\n\
         [ \"$CARGO_PKG_NAME\" = {} ] || exec \"$@\"\n\
         export {}\n\
         case \" $* \" in *' --crate-type cdylib '*) exec \"$@\" {};; esac\n\
         unset CARGO_BIN_NAME\n\
         exec \"$@\" {}\n",
        quoted(&package.name),
        exports.join(" "),
        options(&package.main),
        package.library.as_ref().map(options).unwrap_or_default(),
    );
    let path = package.folder.join(format!("rustc-{:016x}", hash(&script)));
    update(&path, &script)?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))
        .map_err(failed("write", &path))?;
    Ok(path)
}

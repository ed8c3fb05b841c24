//! Applies the table of adjustments to one compilation.
//!
//! A crate whose files must change is compiled from a mirror in cargo's output folder, made of
//! links to the files that stay. The package, the user's manifest and the lock file are only read.

mod change;
mod rayon;
mod table;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, path};

use change::{Adjustment, Change};
use table::TABLE;

use crate::Error;
use crate::args::{Args, joined};
use crate::package::Package;

/// The text of each changed file, by its path in the package.
type Files = BTreeMap<&'static str, String>;

/// Adjusts `args` if they compile the library of a package in the table.
pub fn apply(package: &Package, args: &mut Args) -> Result<(), Error> {
    let (Some(adjustment), Some(root), Some(out_dir)) = (
        find(package, args),
        crate_root(package, args),
        output_folder(args),
    ) else {
        return Ok(());
    };
    let changed: Result<Files, &str> = match adjustment.fits(&package.version) {
        true => changed_files(&package.folder, adjustment),
        false => Err("version"),
    };
    let files = match changed {
        Ok(files) => files,
        Err(misfit) => {
            eprintln!(
                "warning: {package} is built without gpustd's adjustment, which does not fit its \
                 {misfit}, so {}.\n  It fits {}*. Choose one with `cargo update {} --precise VERSION`.",
                adjustment
                    .otherwise
                    .unwrap_or("it may be slower or count wrongly"),
                adjustment.versions.join("*, "),
                package.name
            );
            return Ok(());
        }
    };
    // Each variant of a crate has its own suffix, so no two compilers share a mirror.
    let name = format!("{}{}", package.name, args.file_suffix());
    let mirror = out_dir.join("adjusted").join(name);
    make_mirror(&package.folder, &mirror, &files).map_err(|source| Error::Mirror {
        path: mirror.clone(),
        source,
    })?;
    args.0[root.0] = mirror.join(root.1).into();
    let mut remap = joined("--remap-path-prefix=", &mirror);
    remap.push(joined("=", &package.folder));
    args.0.push(remap);
    Ok(())
}

/// Whether the package's adjustment makes its build script needless.
pub fn replaces_script(package: &Package) -> bool {
    (TABLE.iter())
        .filter(|row| row.package == package.name && row.fits(&package.version))
        .flat_map(|row| row.changes)
        .any(|change| matches!(change, Change::NoScript))
        && package.is_published()
}

/// Cargo's folder for the crate. sccache first asks for the list of sources without `--out-dir`, and
/// must get the same mirror then. Cargo names that folder first among those of the dependencies.
fn output_folder(args: &Args) -> Option<PathBuf> {
    let mut words = args.0.iter().filter_map(|word| word.to_str());
    let dependencies =
        || words.find_map(|word| word.trim_start_matches("-L").strip_prefix("dependency="));
    args.value("--out-dir")
        .or_else(dependencies)
        .map(PathBuf::from)
}

fn find(package: &Package, args: &Args) -> Option<&'static Adjustment> {
    let is_due = |row: &Adjustment| row.fits(&package.version) || row.otherwise.is_some();
    TABLE
        .iter()
        .find(|row| row.package == package.name && is_due(row))
        .filter(|_| args.value("--crate-name") == Some(&package.name.replace('-', "_")))
        .filter(|_| package.is_published())
}

/// The index of the argument that names the crate's root, and that file's path in the package.
fn crate_root(package: &Package, args: &Args) -> Option<(usize, PathBuf)> {
    args.0.iter().enumerate().find_map(|(index, word)| {
        let path = path::absolute(word).ok()?;
        let inside = path.strip_prefix(&package.folder).ok()?;
        (path.extension()? == "rs" && path.is_file()).then(|| (index, inside.to_owned()))
    })
}

/// Fails with the file that this release lacks, or has in another form.
fn changed_files(folder: &Path, adjustment: &Adjustment) -> Result<Files, &'static str> {
    let mut files = Files::new();
    for change in adjustment.changes {
        let mut read = |file: &'static str| match files.remove(file) {
            Some(text) => Ok(text),
            None => fs::read_to_string(folder.join(file)).map_err(|_| file),
        };
        let (file, text) = match *change {
            Change::Append(file, text) => (file, read(file)? + "\n" + text),
            Change::Insert(file, before, new) => {
                let mut text = read(file)?;
                text.insert_str(text.find(before).ok_or(file)?, new);
                (file, text)
            }
            Change::InsertAll(file, before, new) => {
                let text = read(file)?;
                text.find(before).ok_or(file)?;
                (file, text.replace(before, &format!("{new}{before}")))
            }
            Change::Start(file, heading, new) => {
                let mut text = read(file)?;
                let start: usize = text.find(heading).ok_or(file)?;
                text.insert_str(start + text[start..].find('{').ok_or(file)? + 1, new);
                (file, text)
            }
            Change::Profile(file, methods) => {
                let mut text = read(file)?;
                for name in methods.split_whitespace() {
                    mark_method(&mut text, name).ok_or(file)?;
                }
                (file, text)
            }
            Change::NoScript => continue,
        };
        files.insert(file, text);
    }
    Ok(files)
}

/// None if no trait in `text` has this method.
fn mark_method(text: &mut String, name: &str) -> Option<()> {
    const INDENT: &str = "\n    ";
    let find = |next: char| text.find(&format!("{INDENT}fn {name}{next}"));
    let start: usize = find('<').or(find('('))? + INDENT.len();
    let span = format!(" let _span = gpustd_rayon::Span::of_caller({name:?});");
    text.insert_str(start + text[start..].find('{')? + 1, &span);
    text.insert_str(start, "#[track_caller] ");
    Some(())
}

fn make_mirror(package: &Path, mirror: &Path, files: &Files) -> io::Result<()> {
    if mirror.exists() {
        fs::remove_dir_all(mirror)?;
    }
    link_unchanged(package, mirror, Path::new(""), files)?;
    for (name, text) in files {
        let path = mirror.join(name);
        fs::create_dir_all(path.parent().expect("a file is inside the mirror"))?;
        // Never through a link: that would write to the package.
        let mut file = fs::File::create_new(path)?;
        file.write_all(text.as_bytes())?;
        // cargo would build again if a source were newer than the start of this build.
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1))?;
    }
    Ok(())
}

/// Links to each entry of `folder` that holds no changed file, and descends into the others.
fn link_unchanged(package: &Path, mirror: &Path, folder: &Path, files: &Files) -> io::Result<()> {
    fs::create_dir_all(mirror.join(folder))?;
    for entry in fs::read_dir(package.join(folder))? {
        let path = folder.join(entry?.file_name());
        if !files.keys().any(|file| Path::new(file).starts_with(&path)) {
            symlink(package.join(&path), mirror.join(&path))?;
        } else if package.join(&path).is_dir() {
            link_unchanged(package, mirror, &path, files)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIB: &str = "pub fn get() -> usize {\n    1\n}\npub fn get_physical() -> usize { 1 }\n";

    /// Adjusts a stand-in for num_cpus that has the given files.
    fn adjust(files: &[(&str, &str)]) -> (tempfile::TempDir, Args) {
        let dir = tempfile::tempdir().unwrap();
        let folder = dir.path().join("the package");
        fs::create_dir_all(folder.join("src")).unwrap();
        for (name, text) in files {
            fs::write(folder.join(name), text).unwrap();
        }
        let mut args = Args(vec![
            "--crate-name=num_cpus".into(),
            folder.join("src/lib.rs").into(),
            joined("--out-dir=", dir.path().join("out")),
            "-Cextra-filename=-1".into(),
        ]);
        let package = Package {
            name: "num_cpus".into(),
            version: "1.17.0".into(),
            folder,
            is_primary: false,
        };
        apply(&package, &mut args).unwrap();
        (dir, args)
    }

    #[test]
    fn the_mirror_changes_and_the_package_does_not() {
        let files = [
            ("Cargo.toml.orig", ""),
            ("src/lib.rs", LIB),
            ("src/util.rs", "kept"),
        ];
        let (dir, args) = adjust(&files);
        let read = |path| fs::read_to_string(dir.path().join(path)).unwrap();
        let root = dir.path().join("out/adjusted/num_cpus-1/src/lib.rs");
        assert_eq!(args.0[1], root);
        let adjusted = read("out/adjusted/num_cpus-1/src/lib.rs");
        assert!(adjusted.contains("available_parallelism") && adjusted.lines().count() == 4);
        assert_eq!(read("out/adjusted/num_cpus-1/src/util.rs"), "kept");
        assert_eq!(read("the package/src/lib.rs"), LIB);
    }

    #[test]
    fn the_listing_that_sccache_asks_for_has_the_same_mirror() {
        let folder = |words: &str| output_folder(&Args(words.split(' ').map(Into::into).collect()));
        let listing =
            "-L dependency=/gpu/deps -L dependency=/host/deps --emit dep-info -o /tmp/deps.d";
        assert_eq!(folder(listing), Some("/gpu/deps".into()));
        assert_eq!(folder("-Ldependency=/a --out-dir /b"), Some("/b".into()));
    }

    #[test]
    fn a_crate_of_the_users_own_or_of_another_form_is_left_alone() {
        for files in [
            &[("src/lib.rs", LIB)][..],
            &[("Cargo.toml.orig", ""), ("src/lib.rs", "")],
        ] {
            let (_dir, args) = adjust(files);
            assert_eq!(args.0.len(), 4);
        }
    }
}

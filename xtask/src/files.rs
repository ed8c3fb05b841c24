//! Listing, copying and comparing trees of files.

use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// The plain files under `root`, relative to it, and without those that cargo built.
pub fn under(root: &Path) -> Result<Vec<PathBuf>> {
    among(root, &[""])
}

/// The same for only these files and folders of `root`.
pub fn among(root: &Path, paths: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = Vec::new();
    for path in paths {
        let walk = WalkDir::new(root.join(path)).into_iter();
        for entry in walk.filter_entry(|it| it.depth() == 0 || it.file_name() != "target") {
            let entry = entry?;
            if entry.file_type().is_file() {
                files.push(entry.path().strip_prefix(root)?.to_owned());
            }
        }
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    files.dedup();
    Ok(files)
}

/// What is directly in a folder, in order.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths: Vec<PathBuf> = listed.collect::<Result<_>>()?;
    paths.sort();
    Ok(paths)
}

/// Those of [`entries`] whose names end in `.EXTENSION`.
pub fn with_extension(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = entries(folder)?;
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    Ok(paths)
}

/// A file's name without its folder and its last extension.
pub fn stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default();
    stem.to_string_lossy().into_owned()
}

/// The checksum of what `sha256sum ./FILE...` prints in `root`.
pub fn digest(root: &Path, files: &[PathBuf]) -> Result<String> {
    let mut listing = Sha256::new();
    for file in files {
        let own = Sha256::digest(fs::read(root.join(file))?);
        listing.update(format!("{own:x}  ./"));
        listing.update(file.as_os_str().as_bytes());
        listing.update("\n");
    }
    Ok(format!("{:x}", listing.finalize()))
}

pub fn are_equal(first: &Path, second: &Path) -> bool {
    matches!((fs::read(first), fs::read(second)), (Ok(a), Ok(b)) if a == b)
}

/// Makes the folder of `to` if need be. The copy is writable, whatever the original is.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.with_file_name(""))?;
    fs::copy(from, to)?;
    let mode: u32 = fs::metadata(to)?.permissions().mode();
    Ok(fs::set_permissions(
        to,
        PermissionsExt::from_mode(mode | 0o200),
    )?)
}

/// Copies a file into `folder`, under its own name.
pub fn copy_into(from: &Path, folder: &Path) -> Result<()> {
    copy(from, &folder.join(from.file_name().unwrap_or_default()))
}

/// Adds these files of `from` to `to`. One that is the same already is not written, so cargo, which goes by
/// modification times, rebuilds exactly what changed.
pub fn copy_all(from: &Path, files: &[PathBuf], to: &Path) -> Result<()> {
    for file in files {
        let (from, to) = (from.join(file), to.join(file));
        if !are_equal(&from, &to) {
            copy(&from, &to)?;
        }
    }
    Ok(())
}

pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    copy_all(from, &under(from)?, to)
}

/// As [`copy_all`], and removes every other file from `to`.
pub fn mirror(from: &Path, files: &[PathBuf], to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for old in under(to)? {
        if (files.binary_search_by(|file| file.as_os_str().cmp(old.as_os_str()))).is_err() {
            fs::remove_file(to.join(old))?;
        }
    }
    copy_all(from, files, to)
}

pub fn mirror_tree(from: &Path, to: &Path) -> Result<()> {
    mirror(from, &under(from)?, to)
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    Ok(match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }?)
}

/// Makes `path` an empty folder.
pub fn clear(path: &Path) -> Result<()> {
    remove(path)?;
    Ok(fs::create_dir_all(path)?)
}

/// Makes `link` lead to `to`, in place of whatever it was.
pub fn link(to: &Path, link: &Path) -> Result<()> {
    if fs::read_link(link).is_ok_and(|old| old == to) {
        return Ok(());
    }
    remove(link)?;
    Ok(fs::os::unix::fs::symlink(to, link)?)
}

#[test]
fn a_mirror_writes_only_what_differs() {
    let root = tempfile::tempdir().unwrap();
    let [from, to] = ["from", "to"].map(|name| root.path().join(name));
    for (folder, names, text) in [
        (&from, ["same", "a/b", "a.b"], "new"),
        (&to, ["a/b", "a/gone", "gone"], "old"),
    ] {
        fs::create_dir_all(folder.join("a")).unwrap();
        for name in names {
            fs::write(folder.join(name), text).unwrap();
        }
    }
    fs::write(to.join("same"), "new").unwrap();
    let long_ago = std::time::UNIX_EPOCH;
    std::fs::File::open(to.join("same"))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();

    mirror_tree(&from, &to).unwrap();
    assert_eq!(
        under(&to).unwrap(),
        ["a.b", "a/b", "same"].map(PathBuf::from)
    );
    assert_eq!(fs::read_to_string(to.join("a/b")).unwrap(), "new");
    assert_eq!(
        fs::metadata(to.join("same")).unwrap().modified().unwrap(),
        long_ago
    );
}

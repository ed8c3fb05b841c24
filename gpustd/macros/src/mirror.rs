//! A view of the file system in which some source files have other texts.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::slice::Files;
use crate::tools::{failed, update};

/// The files lie under a folder at their whole paths. All their neighbours are links, so that
/// `include_str!` finds what it does on the host. The links go when this is dropped, as they would
/// lead a tool that follows them through the whole disk.
pub struct Mirror {
    links: Vec<PathBuf>,
}

/// Where `path`, which is absolute, lies in the mirror at `root`.
pub fn place(root: &Path, path: &Path) -> PathBuf {
    let parts = path.components().skip(1);
    parts.fold(root.to_owned(), |place, part| place.join(part))
}

impl Mirror {
    pub fn write(root: &Path, files: &Files) -> Result<Self, String> {
        let parents = files.iter().flat_map(|(file, _)| file.ancestors().skip(1));
        let parents: BTreeSet<&Path> = parents.collect();
        let is_file = |path: &Path| files.iter().any(|(file, _)| file == path);
        // Outer folders come first, so nothing is ever written through a link.
        for parent in &parents {
            let copy = place(root, parent);
            fs::create_dir_all(&copy).map_err(failed("make", &copy))?;
            for entry in fs::read_dir(&copy)
                .map_err(failed("read", &copy))?
                .flatten()
            {
                let (old, real) = (entry.path(), parent.join(entry.file_name()));
                let kind = entry.file_type().map_err(failed("read", &old))?;
                let removed = match kind.is_dir() {
                    true if parents.contains(&*real) => Ok(()),
                    true => fs::remove_dir_all(&old),
                    false if kind.is_file() && is_file(&real) => Ok(()),
                    false => fs::remove_file(&old),
                };
                removed.map_err(failed("remove", &old))?;
            }
        }
        for (file, contents) in files {
            update(&place(root, file), contents)?;
        }
        let mut this = Self { links: Vec::new() };
        for entry in parents.iter().flat_map(fs::read_dir).flatten().flatten() {
            let real = entry.path();
            if !parents.contains(&*real) && !is_file(&real) {
                let link = place(root, &real);
                symlink(&real, &link).map_err(failed("make", &link))?;
                this.links.push(link);
            }
        }
        Ok(this)
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        // The next mirror removes any that stays.
        self.links.iter().for_each(|link| _ = fs::remove_file(link));
    }
}

//! Cuts a host crate's source down to its kernels and what they use.
//!
//! A macro cannot resolve names, so this goes by spelling: an item stays if one that stays mentions
//! its name. The rest is overwritten with spaces, which keeps every line and column in place.
//! `#[cfg(not(target_os = "cuda"))]` leaves out an item that would stay by coincidence.

mod mentions;
mod pieces;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use mentions::Mentions;
use pieces::{Rule, Source};

pub struct Slice {
    /// Each source file, with what is left of it.
    pub files: Vec<(PathBuf, String)>,
    /// The names that the remaining code mentions, those of crates among them.
    pub names: BTreeSet<String>,
}

/// `library` is the name and root of the package's own library, if the crate may use it.
pub fn cut(root: &Path, library: Option<(&str, &Path)>, is_test: bool) -> Result<Slice, String> {
    // The compiler's own tokens do not know their place in a text that a macro parses.
    struct OwnTokens;
    impl Drop for OwnTokens {
        fn drop(&mut self) {
            proc_macro2::fallback::unforce();
        }
    }
    proc_macro2::fallback::force();
    let _restore = OwnTokens;

    let mut source = Source::default();
    source.add_crate(root, true, is_test)?;
    if let Some((name, root)) = library {
        source.modules.insert(name.to_owned());
        source.add_crate(root, false, false)?;
    }
    let (kept, mentions) = settle(&source);

    let mut files: Vec<(PathBuf, Vec<u8>)> = source
        .files
        .into_iter()
        .map(|(path, text)| (path, text.into()))
        .collect();
    let dropped = source.pieces.iter().zip(kept).filter(|(_, kept)| !kept);
    for (piece, _) in dropped {
        files[piece.file].1[piece.bytes.clone()]
            .iter_mut()
            .filter(|byte| **byte != b'\n')
            .for_each(|byte| *byte = b' ');
    }
    // Without trailing blanks, most edits to host code leave the text as it was.
    let tidy = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned() + "\n";
    Ok(Slice {
        files: files
            .into_iter()
            .map(|(path, bytes)| (path, tidy(&bytes)))
            .collect(),
        names: mentions.heads,
    })
}

/// Which pieces stay, and all that they mention.
fn settle(source: &Source) -> (Vec<bool>, Mentions) {
    let mut kept = vec![false; source.pieces.len()];
    let mut seen = Mentions::default();
    loop {
        let mut changed = false;
        for (index, piece) in source.pieces.iter().enumerate() {
            if !kept[index]
                && piece.parent.is_none_or(|parent| kept[parent])
                && piece.rules.iter().any(|rule| holds(rule, &seen, source))
            {
                (kept[index], changed) = (true, true);
                seen.add(&piece.mentions);
            }
        }
        if !changed {
            return (kept, seen);
        }
    }
}

fn holds(rule: &Rule, seen: &Mentions, source: &Source) -> bool {
    let is_named = |name: &String| seen.heads.contains(name) || seen.tails.contains(name);
    let is_module = |name: &String| {
        ["crate", "self", "super"].contains(&name.as_str()) || source.modules.contains(name)
    };
    match rule {
        Rule::Always => true,
        Rule::Named(name) => is_named(name),
        Rule::Head(name) => seen.heads.contains(name),
        Rule::Member(name) => seen.tails.contains(name) || seen.methods.contains(name),
        Rule::Impl(names) => {
            let mut local = names.intersection(&source.types).peekable();
            local.peek().is_some() && local.all(is_named)
        }
        Rule::Foreign(root) => {
            !is_module(root) && !source.types.contains(root) && seen.heads.contains(root)
        }
        Rule::Glob { root, last } => {
            is_module(root) && is_module(last) || source.types.contains(last) && is_named(last)
        }
        Rule::Expands(name) => source.kernel_macros.contains(name),
    }
}

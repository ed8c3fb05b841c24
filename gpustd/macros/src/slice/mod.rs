//! Proposes a *cut* of a host crate's source: its kernels and what they seem to use.
//!
//! A macro cannot resolve names, so this goes by spelling: an item stays if one that stays mentions
//! its name. The rest is blanked, which keeps every line and column in place. Spelling can be wrong,
//! so a cut is only a guess until [`proof`](crate::proof) has checked it.

mod cfg;
mod imports;
mod items;
mod mentions;
mod read;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use cfg::Sides;
use mentions::Mentions;
pub use read::{Crate, normal, read};
use rules::Rule;

/// Source files, each with its text.
pub type Files = Vec<(PathBuf, String)>;

/// What spelling is likeliest to cut by mistake comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// An import of `*` or, perhaps, of a trait.
    Import,
    /// A macro call or a `const _`, which may define anything.
    Opaque,
    Other,
    Function,
}

/// Some code that can be left out by itself.
struct Piece {
    file: usize,
    bytes: Range<usize>,
    /// It stays only if this piece does.
    parent: Option<usize>,
    sides: Sides,
    kind: Kind,
    rules: Vec<Rule>,
    mentions: Mentions,
}

/// A crate and its package's library, in pieces.
#[derive(Default)]
pub struct Source {
    files: Files,
    pieces: Vec<Piece>,
    /// The file and place of each body of a function that only the host has.
    host_bodies: Vec<(usize, Range<usize>)>,
    pub modules: BTreeSet<String>,
    /// Structs, enums, unions, aliases and traits.
    types: BTreeSet<String>,
    /// Constants and variants.
    values: BTreeSet<String>,
    statics: BTreeSet<String>,
    kernel_macros: BTreeSet<String>,
}

pub struct Cut {
    /// What the device builds.
    pub device: Files,
    /// The same with the host's side of each `cfg`, which the host's compiler can check.
    pub host: Files,
    /// The names in the device's paths, those of crates among them.
    pub names: BTreeSet<String>,
    /// Those that start a path.
    pub heads: BTreeSet<String>,
    /// The pieces that were left out, the likeliest mistakes first.
    pub left_out: Vec<usize>,
}

impl Source {
    /// The files as they are, but for the bodies of functions that the device lacks.
    pub fn whole(&self) -> Files {
        self.texts(&vec![true; self.pieces.len()])
    }

    /// The cut that holds the kernels and the `forced` pieces.
    pub fn cut(&self, forced: &[usize]) -> Cut {
        let (device, host) = rules::choose(self, forced);
        let mut left_out: Vec<usize> = (0..self.pieces.len())
            .filter(|&index| !device.kept[index] && self.pieces[index].sides != Sides::NEITHER)
            .collect();
        left_out.sort_by_key(|&index| self.pieces[index].kind);
        Cut {
            device: self.texts(&device.kept),
            host: self.texts(&host.kept),
            names: &device.seen.heads | &device.seen.tails,
            heads: device.seen.heads,
            left_out,
        }
    }

    /// A piece's place and first line, for a message.
    pub fn describe(&self, piece: usize) -> String {
        let Piece { file, bytes, .. } = &self.pieces[piece];
        let (path, text) = &self.files[*file];
        let number = text[..bytes.start].matches('\n').count();
        let line = text.lines().nth(number).unwrap_or_default().trim();
        format!("{}:{}: {line}", path.display(), number + 1)
    }

    fn texts(&self, kept: &[bool]) -> Files {
        let dropped = self.pieces.iter().zip(kept).filter(|(_, kept)| !**kept);
        let blanks = dropped.map(|(piece, _)| (piece.file, &piece.bytes, ""));
        let stubs = self.host_bodies.iter();
        let mut edits: Vec<(usize, &Range<usize>, &str)> = blanks
            .chain(stubs.map(|(file, bytes)| (*file, bytes, "{loop{}}")))
            .collect();
        edits.sort_by_key(|(_, bytes, _)| (bytes.start, usize::MAX - bytes.end));
        let edit = |(index, (path, text)): (usize, &(PathBuf, String))| {
            let (mut edited, mut done) = (String::new(), 0);
            for (_, bytes, stub) in edits.iter().filter(|(file, ..)| *file == index) {
                if bytes.start >= done {
                    edited += &text[done..bytes.start];
                    edited += &overwritten(&text[bytes.start..bytes.end], stub);
                    done = bytes.end;
                }
            }
            edited += &text[done..];
            // Without trailing blanks, most edits to host code leave the text as it was.
            (path.clone(), edited.trim_end().to_owned() + "\n")
        };
        self.files.iter().enumerate().map(edit).collect()
    }
}

/// `stub`, and the blanks that leave what follows `old` in its place.
fn overwritten(old: &str, stub: &str) -> String {
    match old.rsplit_once('\n') {
        Some((_, last)) => {
            let breaks = "\n".repeat(old.matches('\n').count());
            format!("{stub}{breaks}{}", " ".repeat(last.chars().count()))
        }
        None => stub.to_owned() + &" ".repeat(old.chars().count().saturating_sub(stub.len())),
    }
}

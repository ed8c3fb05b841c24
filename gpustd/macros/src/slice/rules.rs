//! The reasons for which a piece stays, and following them from the kernels.

use std::collections::BTreeSet;

use super::mentions::Mentions;
use super::{Kind, Piece, Source};

#[derive(Clone, PartialEq)]
pub enum Rule {
    Always,
    /// The name is in some path.
    Named(String),
    /// The same, where a function could stand: a module or a macro may have its name too.
    Function(String),
    /// The name starts some path.
    Head(String),
    /// The name is anywhere, even where it looks like a variable's.
    Word(String),
    /// A method or associated item of this name is used.
    Member(String),
    /// Of these names, all the crate's own types and traits are used, and there is one.
    Impl(BTreeSet<String>),
    /// This is another crate, and is used. What is imported from it may be a trait, which goes unnamed.
    Foreign(String),
    /// A `*` import from one of the crate's modules, or from an enum that is used.
    Glob {
        root: String,
        last: String,
    },
    /// The macro of this name defines kernels.
    Expands(String),
    /// This is one of the crate's statics, and is used.
    Registers(String),
    /// Device-only code of this file, which the proof cannot see, has a pattern of unknown origin.
    UnknownPattern,
    /// It takes effect unnamed, as an allocator does, and reaches a static that a kernel uses.
    SharesStatic,
}

/// The pieces that stay, and all that they mention.
#[derive(Clone)]
pub struct Choice {
    pub kept: Vec<bool>,
    pub seen: Mentions,
}

/// The choices for the device and for the host.
pub fn choose(source: &Source, forced: &[usize]) -> (Choice, Choice) {
    let nothing = Choice {
        kept: vec![false; source.pieces.len()],
        seen: Mentions::default(),
    };
    let with_parents =
        |&piece: &usize| std::iter::successors(Some(piece), |&piece| source.pieces[piece].parent);
    let forced: Vec<usize> = forced.iter().flat_map(with_parents).collect();
    let on_device = |piece: &Piece, _: &Rule| piece.sides.device;

    let mut device = nothing.clone().grow(source, &forced, on_device);
    for (index, piece) in source.pieces.iter().enumerate() {
        if piece.rules.contains(&Rule::SharesStatic) && !device.kept[index] {
            let is_not_root = |other: &Piece, rule: &Rule| {
                other.sides.device && !matches!(rule, Rule::Always | Rule::Expands(_))
            };
            let reached = nothing.clone().grow(source, &[index], is_not_root).seen;
            let is_shared = |name: &String| reached.names(name) && device.seen.names(name);
            if source.statics.iter().any(is_shared) {
                device = device.grow(source, &[index], on_device);
            }
        }
    }
    let mut host = device.clone();
    for &index in forced.iter().filter(|&&index| !device.kept[index]) {
        host.keep(source, index);
    }
    // What acts unnamed is on both sides or on neither. Otherwise the proof would not cover the device.
    let may_differ = |piece: &Piece, rule: &Rule| {
        let is_by_name = matches!(rule, Rule::Head(_) | Rule::Named(_));
        piece.sides.host
            && (!piece.sides.device
                || piece.kind > Kind::Opaque
                || piece.kind == Kind::Import && is_by_name)
    };
    (device, host.grow(source, &[], may_differ))
}

impl Choice {
    fn keep(&mut self, source: &Source, index: usize) {
        self.kept[index] = true;
        self.seen.add(&source.pieces[index].mentions);
    }

    /// Adds the `forced` pieces, that the device has, and then those with an `allowed` rule that holds.
    fn grow(
        mut self,
        source: &Source,
        forced: &[usize],
        allowed: impl Fn(&Piece, &Rule) -> bool,
    ) -> Self {
        for &index in forced {
            if source.pieces[index].sides.device {
                self.keep(source, index);
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, piece) in source.pieces.iter().enumerate() {
                if !self.kept[index]
                    && piece.parent.is_none_or(|parent| self.kept[parent])
                    && (piece.rules.iter())
                        .any(|rule| allowed(piece, rule) && rule.holds(piece, &self.seen, source))
                {
                    self.keep(source, index);
                    changed = true;
                }
            }
        }
        self
    }
}

impl Rule {
    fn holds(&self, piece: &Piece, seen: &Mentions, source: &Source) -> bool {
        let is_module = |name: &String| {
            ["crate", "self", "super"].contains(&name.as_str()) || source.modules.contains(name)
        };
        match self {
            Self::Always => true,
            Self::Named(name) => seen.names(name),
            Self::Function(name) => seen.names(name) && seen.ends.contains(name),
            Self::Head(name) => seen.heads.contains(name),
            Self::Word(name) => seen.names(name) || seen.variables.contains(name),
            Self::Member(name) => seen.tails.contains(name) || seen.methods.contains(name),
            Self::Impl(names) => {
                let mut local = names.intersection(&source.types).peekable();
                local.peek().is_some() && local.all(|name| seen.names(name))
            }
            Self::Foreign(root) => {
                !is_module(root) && !source.types.contains(root) && seen.heads.contains(root)
            }
            Self::Glob { root, last } => {
                is_module(root) && is_module(last)
                    || source.types.contains(last) && seen.names(last)
            }
            Self::Expands(name) => source.kernel_macros.contains(name),
            Self::Registers(name) => source.statics.contains(name) && seen.names(name),
            Self::UnknownPattern => seen.device_patterns.iter().any(|(file, name)| {
                *file == piece.file && name != "None" && !source.values.contains(name)
            }),
            Self::SharesStatic => false,
        }
    }
}

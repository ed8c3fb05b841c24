//! Makes a piece of each branch of a `use`.

use std::collections::BTreeSet;

use syn::{ItemUse, UseTree, Visibility};

use super::mentions::{KNOWN_CRATES, Mentions};
use super::read::Place;
use super::rules::Rule;
use super::{Kind, Source};

impl Source {
    pub(super) fn add_import(&mut self, import: &ItemUse, place: &Place<'_>) {
        let piece = self.push(place, import, Kind::Import, Vec::new(), Mentions::default());
        let is_public = !matches!(import.vis, Visibility::Inherited);
        self.add_branch(&import.tree, Vec::new(), is_public, piece, place);
    }

    /// Gives `piece`, which holds the tree, the rules of all its leaves.
    fn add_branch(
        &mut self,
        tree: &UseTree,
        mut path: Vec<String>,
        is_public: bool,
        piece: usize,
        place: &Place<'_>,
    ) {
        let (last, binding) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_branch(&step.tree, path, is_public, piece, place);
            }
            UseTree::Group(group) => {
                for pair in group.items.pairs() {
                    let branch =
                        self.push(place, &pair, Kind::Import, Vec::new(), Mentions::default());
                    self.pieces[branch].parent = Some(piece);
                    self.add_branch(pair.value(), path.clone(), is_public, branch, place);
                    let rules = self.pieces[branch].rules.clone();
                    self.pieces[piece].rules.extend(rules);
                }
                // With no branch left, the stem would still name its crate.
                if is_for_host(&path) {
                    self.pieces[piece].sides.device = false;
                }
                return;
            }
            UseTree::Name(leaf) => (Some(&leaf.ident), Some(&leaf.ident)),
            UseTree::Rename(leaf) => (Some(&leaf.ident), Some(&leaf.rename)),
            UseTree::Glob(_) => (None, None),
        };
        path.extend(last.filter(|last| *last != "self").map(ToString::to_string));
        let (Some(root), Some(last)) = (path.first().cloned(), path.last().cloned()) else {
            return;
        };
        let piece = &mut self.pieces[piece];
        piece.mentions = Mentions::of(
            path.join("::").parse().unwrap_or_default(),
            &BTreeSet::new(),
        );
        piece.sides.device &= !is_for_host(&path);

        if place.is_for_gpu {
            piece.rules.push(Rule::Always);
        }
        if binding.is_none() || last.starts_with(char::is_uppercase) {
            // The device's std has only these parts of `std::os`.
            let has = |name: &str| path.iter().any(|step| step == name);
            let exists = !has("os") || has("fd") || has("ffi") || has("fs") && has("unix");
            piece
                .rules
                .extend(match KNOWN_CRATES.contains(&root.as_str()) {
                    true => exists.then_some(Rule::Always),
                    false => Some(Rule::Foreign(root.clone())),
                });
        }
        match binding.map(ToString::to_string) {
            None => {
                piece.rules.push(Rule::UnknownPattern);
                piece.rules.push(Rule::Glob { root, last });
            }
            Some(name) if name == "_" => piece.rules.push(Rule::Named(last)),
            Some(name) => {
                let name = if name == "self" { last } else { name };
                self.values.insert(name.clone());
                piece.rules.push(match is_public {
                    true => Rule::Named(name),
                    false => Rule::Head(name),
                });
            }
        }
    }
}

fn is_for_host(path: &[String]) -> bool {
    matches!(path, [root, module, ..] if root == "gpustd" && (module == "host" || module == "gpu"))
}

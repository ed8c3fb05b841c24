//! Reads the files of `grammar/`, and grows random trees of Rust source from them.
//!
//! | line | means |
//! |---|---|
//! | `let X = a b` | `$X` is one of these words, the same one throughout a use of a rule |
//! | `make KIND...` | the rules below make each of these kinds |
//! | `WEIGHT TEXT` | a rule. A kind's first has no holes, and is its simplest |
//!
//! In a rule, `#KIND` is a hole for another tree and `?[a b]` is one of those words. `$T` is the kind's
//! type, `$U` and `$S` its unsigned and signed twins, `$C` its name in capitals and `$N` its width. `$K`
//! and `$L` are literals of it, `$D` is one that is not zero, and `$B` is the number of one of its bits.

use std::collections::HashMap;

use fastrand::Rng;

use crate::tree::Tree;
use crate::values;

struct Rule {
    weight: u32,
    text: &'static str,
}

#[derive(Default)]
pub struct Grammar {
    rules: HashMap<&'static str, Vec<Rule>>,
    variables: HashMap<char, Vec<&'static str>>,
}

impl Grammar {
    pub fn new(files: &[&'static str]) -> Self {
        let (mut grammar, mut kinds) = (Self::default(), Vec::new());
        let lines = files.iter().flat_map(|file| file.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with("//")) {
            let (first, text) = line.split_once(' ').unwrap_or((line, ""));
            let words = text.split_whitespace();
            match first {
                "let" => {
                    let name = char::from(text.as_bytes()[0]);
                    grammar.variables.insert(name, words.skip(2).collect());
                }
                "make" => kinds = words.collect(),
                weight => {
                    let (weight, text) = (weight.parse().expect("a rule's weight"), text.trim());
                    for kind in &kinds {
                        let rules = grammar.rules.entry(kind).or_default();
                        rules.push(Rule { weight, text });
                    }
                }
            }
        }
        grammar
    }

    /// A tree with about `size` inner nodes.
    pub fn grow(&self, kind: &str, size: usize, rng: &mut Rng) -> Tree {
        let mut growth = Growth {
            grammar: self,
            taste: rng.u64(..),
            grown: Vec::new(),
            rng,
        };
        growth.grow(kind, size)
    }

    pub fn simplest(&self, kind: &str, rng: &mut Rng) -> Tree {
        self.apply(kind, &self.rules[kind][0], rng, |_, _| {
            unreachable!("a kind's first rule has no holes")
        })
    }

    /// A tree of `kind` whose only child is `child`, if a few tries find a rule for that.
    pub fn wrap(&self, kind: &str, child: &Tree, rng: &mut Rng) -> Option<Tree> {
        let has_one_hole = |rule: &&Rule| rule.text.matches('#').count() == 1;
        let rules = self.rules[kind].iter().filter(has_one_hole);
        let tries = rules.flat_map(|rule| [rule; 40]);
        let mut fitting = tries.filter_map(|rule| {
            let mut fits = false;
            let tree = self.apply(kind, rule, rng, |hole, _| {
                fits = hole == child.kind;
                child.clone()
            });
            fits.then_some(tree)
        });
        fitting.next()
    }

    fn apply(
        &self,
        kind: &str,
        rule: &Rule,
        rng: &mut Rng,
        mut fill: impl FnMut(&str, &mut Rng) -> Tree,
    ) -> Tree {
        let text = self.substitute(kind, &choose_words(rule.text, rng), rng);
        let mut pieces = text.split('#');
        let mut tree = Tree {
            kind: kind.to_owned(),
            text: vec![pieces.next().unwrap_or_default().to_owned()],
            children: Vec::new(),
        };
        for piece in pieces {
            let end = piece.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let (hole, after) = piece.split_at(end.unwrap_or(piece.len()));
            tree.children.push(fill(hole, rng));
            tree.text.push(after.to_owned());
        }
        tree
    }

    fn substitute(&self, kind: &str, text: &str, rng: &mut Rng) -> String {
        let ty = values::type_of(kind);
        let bits = values::bits_of(ty);
        let mut text = text.to_owned();
        while let Some(at) = text.find('$') {
            let name = char::from(text.as_bytes()[at + 1]);
            let value = match name {
                'T' => ty.to_owned(),
                'U' => format!("u{bits}"),
                'S' => format!("i{bits}"),
                'C' => ty.to_uppercase(),
                'N' => bits.to_string(),
                'K' | 'L' => values::literal(ty, values::value(ty, rng)),
                'D' => values::literal(ty, values::value(ty, rng).max(1)),
                'B' => {
                    [rng.u32(..bits), rng.u32(..8), bits - 1, bits / 2][rng.usize(..4)].to_string()
                }
                _ => (*rng.choice(&self.variables[&name]).expect("it has words")).to_owned(),
            };
            text = text.replace(&format!("${name}"), &value);
        }
        text
    }
}

fn choose_words(mut text: &str, rng: &mut Rng) -> String {
    let mut chosen = String::new();
    while let Some((before, rest)) = text.split_once("?[") {
        let (words, after) = rest.split_once(']').expect("a choice is closed");
        let words: Vec<&str> = words.split(' ').collect();
        chosen.extend([before, words[rng.usize(..words.len())]]);
        text = after;
    }
    chosen + text
}

struct Growth<'a> {
    grammar: &'a Grammar,
    /// Picks a few rules to favour. Faults hide in chains of like operations, which an even choice
    /// would seldom make.
    taste: u64,
    /// Some are used again, since optimisers treat a value with two uses differently.
    grown: Vec<Tree>,
    rng: &'a mut Rng,
}

impl Growth<'_> {
    fn grow(&mut self, kind: &str, size: usize) -> Tree {
        let earlier = self.grown.iter().rfind(|tree| tree.kind == kind);
        if let Some(tree) = earlier.filter(|_| size == 0 && self.rng.u8(..8) == 0) {
            return tree.clone();
        }
        let grammar = self.grammar;
        let Some(rule) = self
            .pick(kind, size > 0)
            .or_else(|| self.pick(kind, size == 0))
        else {
            return grammar.simplest(kind, self.rng);
        };
        let mut sizes: Vec<usize> = vec![0; rule.text.matches('#').count()];
        for _ in 1..size {
            let hole = self.rng.choice(0..sizes.len());
            hole.into_iter().for_each(|hole| sizes[hole] += 1);
        }
        let tree = grammar.apply(kind, rule, &mut self.rng.fork(), |hole, _| {
            self.grow(hole, sizes.pop().unwrap_or(0))
        });
        if (1..4).contains(&size) {
            self.grown.push(tree.clone());
        }
        tree
    }

    fn pick<'g>(&mut self, kind: &str, with_holes: bool) -> Option<&'g Rule>
    where
        Self: 'g,
    {
        let rules = self.grammar.rules.get(kind);
        let rules = rules.unwrap_or_else(|| panic!("the grammar lacks the kind `{kind}`"));
        let mut taste = Rng::with_seed(self.taste);
        let weigh = |rule: &Rule| {
            let favour = if taste.u8(..12) == 0 && with_holes {
                12
            } else {
                1
            };
            u32::from(rule.text.contains('#') == with_holes) * rule.weight * favour
        };
        let weights: Vec<u32> = rules.iter().map(weigh).collect();
        let mut left = self.rng.choice(0..weights.iter().sum())?;
        let found = weights.iter().position(|&weight| {
            let is_chosen = left < weight;
            left = left.wrapping_sub(weight);
            is_chosen
        });
        found.map(|index| &rules[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUMS: &str = "let V = p q\nmake i8\n1 $V\n1 (#i8 ?[+ -] #$T)\nmake line\n0\n1 f(#i8);";

    #[test]
    fn a_tree_has_the_size_that_was_asked_for() {
        let tree = Grammar::new(&[SUMS]).grow("line", 6, &mut Rng::with_seed(1));
        let text = tree.to_string();
        assert!(
            text.starts_with("f((") && !text.contains(['#', '$', '?']),
            "{text}"
        );
        assert!(text.matches(['+', '-']).count() >= 5, "{text}");
    }

    #[test]
    fn a_tree_is_wrapped_only_by_a_rule_that_takes_its_kind() {
        let (grammar, rng) = (Grammar::new(&[SUMS]), &mut Rng::with_seed(1));
        let leaf = grammar.simplest("i8", rng);
        let line = grammar.wrap("line", &leaf, rng).unwrap();
        assert_eq!(line.to_string(), format!("f({leaf});"));
        assert!(grammar.wrap("line", &line, rng).is_none());
    }
}

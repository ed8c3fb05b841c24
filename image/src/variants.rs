//! Code that differs between kinds of GPU, and which of it a GPU gets.

use std::fmt;
use std::str::FromStr;

use crate::{Arch, Image};

/// What PTX is written for: `sm_80`, which every later GPU runs too, or `sm_90a`, which only sm_90 does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub arch: Arch,
    pub is_exact: bool,
}

impl Default for Target {
    fn default() -> Self {
        Self::from(Arch::OLDEST)
    }
}

impl From<Arch> for Target {
    fn from(arch: Arch) -> Self {
        let is_exact: bool = false;
        Self { arch, is_exact }
    }
}

impl Target {
    /// From twice the architecture's number, plus one if it is exact. A program names a target so.
    pub fn from_code(code: u32) -> Self {
        Self {
            arch: Arch(code / 2),
            is_exact: code % 2 == 1,
        }
    }

    pub fn code(self) -> u32 {
        self.arch.0 * 2 + u32::from(self.is_exact)
    }

    pub fn runs_on(self, gpu: Arch) -> bool {
        self.arch == gpu || self.arch < gpu && !self.is_exact
    }

    /// Whether every GPU that runs this runs `other` too.
    pub fn implies(self, other: Self) -> bool {
        self == other || !other.is_exact && other.arch <= self.arch
    }

    /// The version of PTX that it needs, with 83 for 8.3. None if there is no such target.
    pub fn ptx_version(self) -> Option<u32> {
        match (self.arch.0, self.is_exact) {
            (70 | 72 | 75 | 80 | 86 | 87 | 89, false) | (90, _) => Some(83),
            (100, _) => Some(86),
            (120, _) => Some(87),
            (103 | 121, _) => Some(88),
            (110, _) => Some(90),
            _ => None,
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain: Option<&str> = text.strip_suffix('a');
        let target = |arch: Arch| Self {
            arch,
            is_exact: plain.is_some(),
        };
        (plain.unwrap_or(text).parse().ok().map(target))
            .filter(|target| target.ptx_version().is_some())
            .ok_or_else(|| {
                format!(
                    "`{text}` is not an architecture that gpustd knows; write sm_70, 72, 75, 80, 86, 87, 89, 90, \
                     100, 103, 110, 120 or 121, and from sm_90 on an `a` for that one alone"
                )
            })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix: &str = if self.is_exact { "a" } else { "" };
        write!(formatter, "{}{suffix}", self.arch)
    }
}

/// Another text for one part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub part: u32,
    pub target: Target,
    pub ptx: String,
}

/// The PTX that one kind of GPU gets.
pub struct Selection<'a> {
    /// A text for each part.
    pub ptx: Vec<&'a str>,
    /// The latest that any of them is written for.
    pub target: Target,
}

impl Image {
    /// The latest variant of each part that runs on `gpu`. None if the image is built for other GPUs alone.
    pub fn select(&self, gpu: Arch) -> Option<Selection<'_>> {
        let floor: Target = Some(self.manifest.floor).filter(|floor| floor.runs_on(gpu))?;
        let mut selection = Selection {
            ptx: self.ptx.iter().map(String::as_str).collect(),
            target: floor,
        };
        let mut variants: Vec<&Variant> = self.variants.iter().collect();
        variants.retain(|variant| variant.target.runs_on(gpu));
        variants.sort_by_key(|variant| variant.target);
        for variant in variants {
            selection.ptx[variant.part as usize] = &variant.ptx;
            selection.target = variant.target;
        }
        Some(selection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_gets_the_latest_variant_that_it_runs() {
        let variant = |(part, name): (u32, &str)| Variant {
            part,
            target: name.parse().unwrap(),
            ptx: name.to_owned(),
        };
        let mut image = Image {
            ptx: vec!["base".to_owned(); 2],
            variants: [(0, "sm_90a"), (0, "sm_80"), (1, "sm_100")]
                .map(variant)
                .into(),
            ..Image::default()
        };
        let texts = |image: &Image, gpu| image.select(Arch(gpu)).map(|found| found.ptx.join(" "));
        assert_eq!(
            [75, 89, 90, 120].map(|gpu| texts(&image, gpu).unwrap()),
            ["base base", "sm_80 base", "sm_90a base", "sm_80 sm_100"]
        );
        image.manifest.floor = Arch(80).into();
        assert_eq!(texts(&image, 75), None);
    }

    #[test]
    fn only_known_targets_are_read() {
        assert_eq!("sm_90a".parse(), Ok(Target::from_code(181)));
        for text in ["sm_80a", "sm_91", "sm_61", "sm_100f", "a", ""] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}

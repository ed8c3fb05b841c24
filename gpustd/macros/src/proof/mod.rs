//! Finds a cut that means what the whole crate does.
//!
//! Leaving an item out can change the rest without an error. A constant in a pattern becomes a
//! variable, a method call finds another method, or a value loses its destructor. So the host's
//! compiler translates both the whole crate and the cut to MIR, in which every name is resolved. The
//! cut is taken only if all of its MIR is also the whole crate's. Until then, pieces are put back.

mod mir;
mod probe;

use std::path::Path;

use mir::Mir;
use probe::Probe;

use crate::compilation::Compilation;
use crate::slice::{Crate, Cut, Source};

pub struct Proved {
    pub cut: Cut,
    /// The pieces that spelling missed.
    pub restored: Vec<usize>,
}

pub enum Failure {
    /// The whole crate does not compile, as its own compiler is about to say.
    Host(String),
    Other(String),
}

impl From<String> for Failure {
    fn from(reason: String) -> Self {
        Self::Other(reason)
    }
}

struct Judge<'a> {
    source: &'a Source,
    probe: Probe<'a>,
    /// The whole crate's MIR, without its library's and with it.
    whole: [Option<Mir>; 2],
}

impl Judge<'_> {
    /// Why the cut is not to be taken, if it is not.
    fn objection(&mut self, cut: &Cut) -> Result<Option<String>, Failure> {
        let library = (self.probe.library).filter(|library| cut.heads.contains(&library.name));
        let whole = match &mut self.whole[usize::from(library.is_some())] {
            Some(whole) => whole,
            empty => {
                let whole = self.probe.translate(self.source.whole(), library)?;
                empty.insert(whole.map_err(Failure::Host)?)
            }
        };
        let is_used = |path: &str| {
            let mut steps = path.rsplit("::");
            steps.next().is_some_and(|name| cut.names.contains(name))
                && steps.all(|step| self.source.modules.contains(step))
        };
        Ok(match self.probe.translate(cut.host.clone(), library)? {
            Ok(part) => part.difference(whole, is_used),
            Err(errors) => Some(errors),
        })
    }
}

/// `folder` is one to work in.
pub fn find_cut(
    source: &Source,
    compilation: &Compilation,
    (main, library): (&Crate, Option<&Crate>),
    folder: &Path,
) -> Result<Proved, Failure> {
    let mut judge = Judge {
        source,
        probe: Probe {
            compilation,
            main,
            library,
            folder,
        },
        whole: [None, None],
    };
    let mut restored: Vec<usize> = Vec::new();
    let mut cut = source.cut(&restored);
    let mut candidates = cut.left_out.clone();
    while let Some(objection) = judge.objection(&cut)? {
        let is_enough = |count: usize| {
            let trial = source.cut(&[&restored, &candidates[..count]].concat());
            judge.objection(&trial).map(|objection| objection.is_none())
        };
        // The last piece of the shortest run that is enough cannot be done without.
        let count = least(candidates.len(), is_enough)?.ok_or_else(|| {
            format!("the kernels' code differs between two compilations of it:\n{objection}")
        })?;
        candidates.truncate(count);
        restored.extend(candidates.pop());
        cut = source.cut(&restored);
    }
    Ok(Proved { cut, restored })
}

/// The least number from 1 to `most` that is enough. It tries small ones first, which cost least.
fn least<E>(
    most: usize,
    mut is_enough: impl FnMut(usize) -> Result<bool, E>,
) -> Result<Option<usize>, E> {
    let (mut low, mut high) = (0, most.min(2));
    while !is_enough(high)? {
        if high == most {
            return Ok(None);
        }
        (low, high) = (high, most.min(high * 4));
    }
    while high - low > 1 {
        let middle = low.midpoint(high);
        match is_enough(middle)? {
            true => high = middle,
            false => low = middle,
        }
    }
    Ok((high > 0).then_some(high))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_search_finds_the_least_number_that_is_enough() {
        for most in 0..40 {
            for needed in 1..42 {
                let found = super::least::<()>(most, |count| Ok(count >= needed));
                assert_eq!(found, Ok((needed <= most).then_some(needed)));
            }
        }
    }
}

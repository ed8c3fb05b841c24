//! Describes what is left of an iterator over a long text's pieces, so that a grid can find them all.

use super::iter::SplitInternal;
use super::pattern::{Pattern, Searcher};
use super::{Lines, Split, SplitAsciiWhitespace, SplitTerminator, SplitWhitespace};
use crate::bulk::{Cut, Cuts, LEAST_BYTES, Rule, is_open};

#[inline(always)]
fn if_long(text: &str, rule: Rule) -> Option<Cuts> {
    let (text, len) = (text.as_ptr(), text.len());
    if len < LEAST_BYTES || !is_open() {
        return None;
    }
    Some(Cuts { text, len, separator: 0, separator_len: 0, rule })
}

impl<P: Pattern> SplitInternal<'_, P> {
    #[inline(always)]
    fn cuts(&self, rule: Rule) -> Option<Cuts> {
        let haystack: &str = self.matcher.haystack();
        // Taking pieces from the back changes what an empty last piece means.
        if self.finished || self.end != haystack.len() {
            return None;
        }
        // SAFETY: `start` lies on a boundary.
        let cuts: Cuts = if_long(unsafe { haystack.get_unchecked(self.start..) }, rule)?;
        let (separator, separator_len) = self.matcher.short_needle()?;
        // If a separator could overlap itself, whether it counts would depend on all the text before.
        let repeats_after = |shift: usize| {
            (separator ^ separator >> (8 * shift)) << (64 - 8 * (separator_len - shift)) == 0
        };
        if (1..separator_len).any(repeats_after) {
            return None;
        }
        Some(Cuts { separator, separator_len, ..cuts })
    }
}

#[unstable(feature = "std_internals", issue = "none")]
impl<'a, P: Pattern> Cut for Split<'a, P> {
    #[inline(always)]
    fn cuts(&self) -> Option<Cuts> {
        self.0.cuts(Rule::Separator)
    }
}

#[unstable(feature = "std_internals", issue = "none")]
impl<'a, P: Pattern> Cut for SplitTerminator<'a, P> {
    #[inline(always)]
    fn cuts(&self) -> Option<Cuts> {
        self.0.cuts(Rule::Terminator)
    }
}

#[unstable(feature = "std_internals", issue = "none")]
impl Cut for Lines<'_> {
    #[inline(always)]
    fn cuts(&self) -> Option<Cuts> {
        self.0.iter.0.cuts(Rule::Lines)
    }
}

#[unstable(feature = "std_internals", issue = "none")]
impl Cut for SplitWhitespace<'_> {
    #[inline(always)]
    fn cuts(&self) -> Option<Cuts> {
        if_long(self.remainder()?, Rule::Whitespace)
    }
}

#[unstable(feature = "std_internals", issue = "none")]
impl Cut for SplitAsciiWhitespace<'_> {
    #[inline(always)]
    fn cuts(&self) -> Option<Cuts> {
        if_long(self.remainder()?, Rule::AsciiWhitespace)
    }
}

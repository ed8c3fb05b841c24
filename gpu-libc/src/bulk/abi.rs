//! What core and alloc pass to the runtime's bulk operations. core compiles this file too.

/// The least text that is worth a grid. One thread needs several times the length of a launch for it.
pub const LEAST_BYTES: usize = 16 << 10;

/// What a search looks at before it asks for a grid, since most searches end early.
pub const NEAR_BYTES: usize = 2 << 10;

/// Where a text is cut into pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[allow(dead_code, reason = "core makes these")]
pub enum Rule {
    /// At each separator, as by `split`.
    Separator,
    /// The same, but an empty last piece is left out, as by `split_terminator`.
    Terminator,
    /// As by `lines`. The separator is a line feed.
    Lines,
    /// As by `split_whitespace`.
    Whitespace,
    /// As by `split_ascii_whitespace`.
    AsciiWhitespace,
}

/// A text, and how to cut it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cuts {
    /// Valid UTF-8.
    pub text: *const u8,
    /// Not zero.
    pub len: usize,
    /// Its first byte is the lowest. No two of its occurrences can overlap.
    pub separator: u64,
    /// From 1 to 8, if the rule has a separator.
    pub separator_len: usize,
    /// Which pieces there are.
    pub rule: Rule,
}

/// Values that each point to items of their own, as `&str` and `Vec<u32>` do. A value's last two words are
/// the address and the number of its items. If it has a third, that is its capacity.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Spans {
    /// The first value.
    pub first: *const usize,
    /// The number of values.
    pub count: usize,
    /// The words from one value to the next. Zero repeats the first.
    pub step: usize,
    /// The words of a value: two or three.
    pub words: usize,
    /// The size of an item, which is not zero.
    pub item_bytes: usize,
    /// The alignment of an item.
    pub item_align: usize,
}

impl Spans {
    /// The address and the number of a value's items.
    ///
    /// # Safety
    ///
    /// `index` is below the count.
    #[inline(always)]
    pub unsafe fn get(&self, index: usize) -> (usize, usize) {
        // SAFETY: the caller's promise.
        unsafe {
            let end: *const usize = self.first.add(index * self.step + self.words);
            (end.sub(2).read(), end.sub(1).read())
        }
    }
}

/// What the first of an operation's two steps leaves for the second, which frees it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Plan {
    /// Null if there was no memory for it. Then there is no second step.
    pub table: *mut usize,
    /// The size of the result.
    pub total: usize,
}

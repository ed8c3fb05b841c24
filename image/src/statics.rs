//! The contents of large statics, which would be slow to assemble as text.
//!
//! The code defines such a static as zeros. The launcher writes the rest before any of the code runs.

use std::borrow::Cow;

/// A table in the code with the address of each static that is written, and of all they point to.
pub const ADDRESSES_SYMBOL: &str = "__gpustd_addresses";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statics {
    /// The length of the table at [`ADDRESSES_SYMBOL`].
    pub address_count: u32,
    pub segments: Vec<Segment>,
}

/// A stretch of one static.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The static, as an index in the table.
    pub holder: u32,
    /// The static begins at the first multiple of this from its address on.
    pub align: u32,
    /// From where the static begins.
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// A word of a segment to which an address is added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// From the start of the segment.
    pub offset: u64,
    /// An index in the table.
    pub target: u32,
}

impl Statics {
    /// Each address to write to, with its bytes. `table` is the loaded code's table of addresses.
    pub fn writes<'a>(&'a self, table: &'a [u64]) -> impl Iterator<Item = (u64, Cow<'a, [u8]>)> {
        self.segments.iter().map(|segment| {
            let mut bytes = Cow::from(&segment.bytes);
            for pointer in &segment.pointers {
                let word = bytes.to_mut()[pointer.offset as usize..]
                    .first_chunk_mut()
                    .expect("a pointer lies within its segment");
                let address = table[pointer.target as usize];
                *word = address
                    .wrapping_add(u64::from_le_bytes(*word))
                    .to_le_bytes();
            }
            let start = table[segment.holder as usize].next_multiple_of(segment.align.into());
            (start.wrapping_add(segment.offset), bytes)
        })
    }

    pub(crate) fn is_consistent(&self) -> bool {
        // Each entry of the table is there for a segment or a pointer.
        let uses = self.segments.iter().map(|one| 1 + one.pointers.len());
        self.address_count as usize <= uses.sum()
            && self.segments.iter().all(|segment| {
                segment.holder < self.address_count
                    && segment.align.is_power_of_two()
                    && segment.pointers.iter().all(|pointer| {
                        pointer.target < self.address_count
                            && pointer.offset.saturating_add(8) <= segment.bytes.len() as u64
                    })
            })
    }
}

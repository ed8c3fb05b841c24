//! The text in which an image records a kernel's signature.
//!
//! The first line is [`SAFE`] or [`UNSAFE`], which also give the format's version. Each further line
//! is an argument: 16 hexadecimal digits of its kind's fingerprint, a space, and its source text.

use crate::DeviceCopy;

pub const SAFE: &str = "2 safe";
pub const UNSAFE: &str = "2 unsafe";

/// What each version of the format records for one kind of argument.
#[derive(Clone, Copy)]
pub struct Fingerprints {
    /// It has the spelling of each discriminant.
    pub first: u64,
    /// It also has their values.
    pub current: u64,
}

impl Fingerprints {
    pub const fn of<T: DeviceCopy>(kind: &str) -> Self {
        let first = Fingerprint::of::<T>(kind).number(T::FINGERPRINT);
        Self {
            first: first.finish(),
            current: first.number(T::DISCRIMINANTS).finish(),
        }
    }
}

/// An FNV-1a hash that constants can compute.
#[derive(Clone, Copy)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub const fn of<T>(name: &str) -> Self {
        Self(0xcbf2_9ce4_8422_2325)
            .bytes(name.as_bytes())
            .number(size_of::<T>() as u64)
            .number(align_of::<T>() as u64)
    }

    pub const fn number(self, number: u64) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    pub const fn bytes(mut self, mut bytes: &[u8]) -> Self {
        while let [first, rest @ ..] = bytes {
            self.0 = (self.0 ^ *first as u64).wrapping_mul(0x100_0000_01b3);
            bytes = rest;
        }
        self
    }

    pub const fn finish(self) -> u64 {
        self.0
    }
}

pub const fn length(header: &str, mut arguments: &[(u64, &str)]) -> usize {
    let mut length = header.len();
    while let [(_, text), rest @ ..] = arguments {
        length += 18 + text.len();
        arguments = rest;
    }
    length
}

/// `N` is the [`length`].
pub const fn record<const N: usize>(header: &str, mut arguments: &[(u64, &str)]) -> [u8; N] {
    const fn put<'a>(room: &'a mut [u8], bytes: &[u8]) -> &'a mut [u8] {
        let (filled, rest) = room.split_at_mut(bytes.len());
        filled.copy_from_slice(bytes);
        rest
    }
    let mut record = [0; N];
    let mut room = put(&mut record, header.as_bytes());
    while let [(fingerprint, text), rest @ ..] = arguments {
        room = put(room, b"\n");
        let mut shift = 64;
        while shift > 0 {
            shift -= 4;
            room = put(
                room,
                &[b"0123456789abcdef"[(*fingerprint >> shift & 15) as usize]],
            );
        }
        room = put(put(room, b" "), text.as_bytes());
        arguments = rest;
    }
    record
}

//! One call's arguments, checked and made fit for Linux.

use std::ffi::CStr;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;

use gpustd_hostcall_protocol::os::Record;
use gpustd_hostcall_protocol::os::system::{Arg, MAX_ARGS, MAX_BYTES, Size};

use crate::linux::descriptors::{Descriptor, Descriptors};
use crate::linux::wire::{self, Error, Result, put_bytes, take_record};

/// Bytes that are aligned for any structure.
struct Buffer {
    words: Vec<u64>,
    length: usize,
}

impl Buffer {
    fn new(length: usize) -> Self {
        let words: Vec<u64> = vec![0; length / 8 + 1];
        Self { words, length }
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the words hold that many bytes, and any bytes are a word.
        unsafe { std::slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), self.length) }
    }
}

pub struct Frame {
    kinds: &'static [Arg],
    /// What Linux gets: the host's descriptors, and the addresses of `buffers`.
    pub words: [u64; MAX_ARGS],
    buffers: [Option<Buffer>; MAX_ARGS],
    /// They stay open while the call runs.
    held: Vec<Arc<Descriptor>>,
    /// If the call makes descriptors, whether children inherit them.
    pub inherits: Option<bool>,
}

impl Frame {
    /// Fails unless the input is what `kinds` call for, and all that the call can write fits in `room`.
    pub fn new(
        table: &Descriptors,
        kinds: &'static [Arg],
        args: [u64; 4],
        mut input: &[u8],
        room: usize,
    ) -> Result<Self> {
        let mut frame = Self {
            kinds,
            words: [0; MAX_ARGS],
            buffers: Default::default(),
            held: Vec::new(),
            inherits: None,
        };
        for (index, word) in frame.words[..kinds.len()].iter_mut().enumerate() {
            match args.get(index + 1) {
                Some(&given) => *word = given,
                None => (*word, input) = take_record(input)?,
            }
        }
        for (index, &kind) in kinds.iter().enumerate() {
            let length: usize = match kind {
                Arg::Fd => {
                    frame.words[index] = frame.hold(table, frame.words[index] as i32) as u64;
                    continue;
                }
                Arg::Cloexec(bit) => {
                    frame.inherits = Some(bit != 0 && frame.words[index] & u64::from(bit) == 0);
                    frame.words[index] |= u64::from(bit);
                    continue;
                }
                _ if frame.words[index] == 0 => continue,
                Arg::Int | Arg::Out(_) => continue,
                Arg::Text => {
                    1 + input
                        .iter()
                        .position(|&byte| byte == 0)
                        .ok_or(Error::INVAL)?
                }
                Arg::In(size) | Arg::Both(size) => frame.size(size)?,
            };
            let contents: &[u8];
            (contents, input) = wire::split(input, length as u64)?;
            frame.allocate(index, length).copy_from_slice(contents);
        }
        let mut needed: usize = u64::SIZE;
        for (index, size) in written(kinds) {
            if frame.words[index] != 0 && frame.buffers[index].is_none() {
                let length: usize = frame.size(size)?;
                frame.allocate(index, length);
            }
            needed += u32::SIZE + frame.bytes(index).len();
        }
        match (input.is_empty(), needed <= room) {
            (false, _) => Err(Error::INVAL),
            (_, false) => Err(Error::RANGE),
            _ => Ok(frame),
        }
    }

    /// The host's number for one of the program's. Linux refuses the one given for a number that is not open.
    pub fn hold(&mut self, table: &Descriptors, number: i32) -> i32 {
        match table.get(number as u64) {
            Ok(descriptor) => {
                let host: i32 = descriptor.as_fd().as_raw_fd();
                self.held.push(descriptor);
                host
            }
            Err(_) if number == libc::AT_FDCWD => number,
            Err(_) => -1,
        }
    }

    fn allocate(&mut self, index: usize, length: usize) -> &mut [u8] {
        let bytes: &mut [u8] = self.buffers[index].insert(Buffer::new(length)).bytes();
        self.words[index] = bytes.as_mut_ptr().expose_provenance() as u64;
        bytes
    }

    fn size(&mut self, size: Size) -> Result<usize> {
        let bytes: u64 = match size {
            Size::Bytes(bytes) => bytes.into(),
            Size::Items(index, unit) => self.words[usize::from(index)].saturating_mul(unit.into()),
            Size::Behind(index) => self.get::<u32>(index.into())?.into(),
        };
        (bytes <= MAX_BYTES)
            .then_some(bytes as usize)
            .ok_or(Error::INVAL)
    }

    pub fn int(&self, index: usize) -> i32 {
        self.words[index] as i32
    }

    pub fn pointer<T>(&self, index: usize) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.words[index] as usize)
    }

    /// The buffer of this argument, which is empty if that is null.
    pub fn bytes(&mut self, index: usize) -> &mut [u8] {
        self.buffers[index].as_mut().map_or(&mut [], Buffer::bytes)
    }

    pub fn text(&mut self, index: usize) -> Option<&CStr> {
        CStr::from_bytes_with_nul(self.bytes(index)).ok()
    }

    pub fn get<T: Record>(&mut self, index: usize) -> Result<T> {
        Ok(T::split_from(self.bytes(index)).ok_or(Error::FAULT)?.0)
    }

    /// Does nothing if the argument is null.
    pub fn set(&mut self, index: usize, value: impl Record) {
        let _ = put_bytes(self.bytes(index), value.as_bytes());
    }

    /// Outputs the result, and what the call wrote.
    pub fn reply(mut self, result: u64, output: &mut [u8]) -> Result<usize> {
        let mut end: usize = put_bytes(output, result.as_bytes())?;
        for (index, size) in written(self.kinds) {
            let filled: u64 = match size {
                Size::Bytes(bytes) => bytes.into(),
                Size::Items(_, unit) => result.saturating_mul(unit.into()),
                Size::Behind(length) => self.get::<u32>(length.into()).unwrap_or(0).into(),
            };
            let bytes: &[u8] = self.bytes(index);
            let bytes: &[u8] = bytes.get(..filled as usize).unwrap_or(bytes);
            end += put_bytes(&mut output[end..], (bytes.len() as u32).as_bytes())?;
            end += put_bytes(&mut output[end..], bytes)?;
        }
        Ok(end)
    }
}

/// The arguments whose buffers the call writes.
fn written(kinds: &[Arg]) -> impl Iterator<Item = (usize, Size)> {
    kinds
        .iter()
        .enumerate()
        .filter_map(|(index, kind)| match *kind {
            Arg::Out(size) | Arg::Both(size) => Some((index, size)),
            _ => None,
        })
}

//! Shares a grid's blocks among host threads.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{ptr, thread};

use super::block::Runner;
use super::library::Entry;

/// Each may hold a stack for every lane of a block, and Linux limits a process's mappings.
const MAX_RUNNERS: usize = 16;

pub(super) fn runners() -> usize {
    thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_RUNNERS)
}

pub(crate) struct Grid {
    pub entry: Entry,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// The bytes of each argument.
    pub arguments: Vec<Vec<u8>>,
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

fn coordinates(index: u64, size: [u32; 3]) -> [u64; 3] {
    let [width, height, _] = size.map(u64::from);
    [
        index % width,
        index / width % height,
        index / width / height,
    ]
}

impl Grid {
    /// # Safety
    ///
    /// The entry may be called with the arguments on every lane.
    pub unsafe fn run(&self, trapped: &AtomicBool) {
        let next = AtomicU64::new(0);
        // SAFETY: the caller's promise.
        let work = |number: u64| unsafe { self.run_blocks(number, &next, trapped) };
        thread::scope(|scope| {
            // A thread that cannot start leaves its blocks to the others.
            for number in 1..(runners() as u64).min(volume(self.grid)) {
                drop(thread::Builder::new().spawn_scoped(scope, move || work(number)));
            }
            work(0);
        });
    }

    unsafe fn run_blocks(&self, number: u64, next: &AtomicU64, trapped: &AtomicBool) {
        // An argument that is passed by address must be as aligned as its type, which divides its size.
        let mut copies: Vec<Vec<u8>> = self
            .arguments
            .iter()
            .map(|bytes| vec![0; bytes.len() * 2])
            .collect();
        let place = |(copy, bytes): (&mut Vec<u8>, &Vec<u8>)| -> *const c_void {
            let start = copy
                .as_ptr()
                .align_offset(1 << bytes.len().max(1).trailing_zeros());
            copy[start..][..bytes.len()].copy_from_slice(bytes);
            ptr::from_ref(&copy[start..]).cast()
        };
        let arguments: Vec<*const c_void> =
            copies.iter_mut().zip(&self.arguments).map(place).collect();
        let pieces: usize = (self.shared_bytes as usize).div_ceil(size_of::<SharedPiece>());
        let mut shared: Vec<SharedPiece> = vec![SharedPiece([0; _]); pieces];
        let shared_address = shared.as_mut_ptr().expose_provenance() as u64;
        let mut runner = Runner {
            entry: self.entry,
            arguments: &arguments,
            trapped,
            stacks: Vec::new(),
        };
        for block in std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&block| block < volume(self.grid))
        {
            let registers = |lane: u64| {
                let groups = [
                    coordinates(lane, self.block),
                    self.block.map(u64::from),
                    coordinates(block, self.grid),
                    self.grid.map(u64::from),
                    [
                        number * 1024 + lane,
                        shared_address,
                        self.shared_bytes.into(),
                    ],
                ];
                std::array::from_fn(|index| groups[index / 3][index % 3])
            };
            // SAFETY: the caller's promise.
            unsafe { runner.run((0..volume(self.block)).map(registers)) };
        }
    }
}

/// Dynamic shared memory is aligned as on a GPU. Otherwise the room that tiles have would differ from run to run.
#[derive(Clone)]
#[repr(C, align(1024))]
struct SharedPiece([u8; 1024]);

//! A local keeps its value wherever its address goes. Some stay in a lane's own memory, which no other lane
//! sees, which takes no atomics, and which is moved aside in deep recursion.
use std::hint::black_box;
use std::io::Read;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

#[inline(never)]
fn stir(words: &mut [u32; 6], by: u32) {
    words[by as usize % 6] ^= words[(by as usize + 1) % 6].rotate_left(by) | 1;
}

#[inline(never)]
fn stir_one(first: &mut [u32; 6], second: &mut [u32; 6], by: u32) {
    stir(if by.is_multiple_of(3) { first } else { second }, by);
}

#[inline(never)]
fn count(counter: &AtomicU32, by: u32) -> u32 {
    counter.fetch_add(by, Relaxed)
}

#[inline(never)]
fn copy(to: &mut [u8], from: &[u8]) {
    to[..from.len()].copy_from_slice(from);
}

fn sum(bytes: &[u8]) -> u32 {
    let add = |sum: u32, &byte: &u8| sum.rotate_left(3) ^ u32::from(byte);
    bytes.iter().fold(0, add)
}

/// Each level has a local that only a leaf gets, and one that all deeper levels get.
#[inline(never)]
fn descend(depth: u32, above: &mut [u32; 6]) -> u32 {
    let (mut own, mut shared) = ([depth; 6], [!depth >> 8; 6]);
    stir(&mut own, depth);
    stir(above, depth);
    let below = depth
        .checked_sub(1)
        .map_or(0, |depth| descend(depth, &mut shared));
    stir(&mut own, below % 30);
    own.iter()
        .chain(&shared)
        .fold(below, |sum, word| sum.rotate_left(1) ^ word)
}

/// Copies just short enough to be made alone, and just long enough for a warp's help.
fn copies(seed: u32, text: &[u8]) -> u32 {
    #[inline(never)]
    fn through<const BYTES: usize>(text: &[u8]) -> u32 {
        let mut local = [0_u8; BYTES];
        copy(&mut local, &text[..black_box(BYTES)]);
        sum(&local[black_box(1)..])
    }
    let text = &text[seed as usize % 9..];
    through::<159>(text) ^ through::<160>(text).rotate_left(1)
}

fn mixed(seed: u32, text: &[u8], depth: u32) -> u32 {
    let (mut first, mut second, counter) = ([seed; 6], [7; 6], AtomicU32::new(seed));
    (0..black_box(9)).for_each(|by| stir_one(&mut first, &mut second, seed + by));
    let counted = count(&counter, 5) + count(&counter, 1);
    let words = first.iter().chain(&second);
    words.fold(counted, |sum, word| sum.rotate_left(5) ^ word)
        ^ copies(seed, text)
        ^ descend(depth, &mut [seed; 6])
}

#[inline(never)]
fn on_another_thread(words: &mut [u32; 6]) {
    thread::scope(|scope| _ = scope.spawn(|| stir(words, 4)));
}

fn main() {
    let text: Vec<u8> = (0..200).collect();
    println!("{:x}", mixed(black_box(3), &text, 700));
    // The stack is moved at some depth among these.
    let depths = (0..80).map(|depth| mixed(depth, &text, depth));
    println!("{:x}", depths.fold(0, u32::wrapping_add));

    let mut words = [1; 6];
    on_another_thread(&mut words);
    std::fs::write("text", &text).unwrap();
    let mut start = [0_u8; 24];
    std::fs::File::open("text")
        .unwrap()
        .read_exact(&mut start)
        .unwrap();
    println!("{:x} {:x}", words[4], sum(&start));
}

//! What generated code may name. A reduced program takes only the paragraphs that it needs, so each
//! paragraph is one item and its impls.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::mem::transmute;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any, resume_unwind};
use std::rc::Rc;
use std::sync::atomic::{Ordering::*, *};

#[derive(Clone, Copy)]
#[repr(C)]
union Slot {
    i8: [i8; 16],
    u8: [u8; 16],
    i16: [i16; 8],
    u16: [u16; 8],
    i32: [i32; 4],
    u32: [u32; 4],
    i64: [i64; 2],
    u64: [u64; 2],
    i128: [i128; 1],
    u128: [u128; 1],
    f32: [f32; 4],
    f64: [f64; 2],
}
impl Slot {
    #[inline(always)]
    fn at<T>(&mut self, offset: usize) -> *mut T {
        (&raw mut *self).wrapping_byte_add(offset).cast()
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed<A, B>(A, B);

#[inline(never)]
fn pass<T>(value: T) -> T {
    black_box(());
    value
}

#[inline(never)]
fn apply<T>(first: T, second: T, function: impl Fn(T, T) -> T) -> T {
    function(first, second)
}

static INPUT: [u32; 32] = [
    3, 0, 41, 7, 1, 999, 2, 0x80000000, 12, 5, 0xffffffff, 64, 9, 1000, 4, 77, 6, 0x7fffffff, 15,
    8, 255, 1, 30, 65536, 11, 2, 19, 0, 21, 128, 13, 10,
];

fn length(seed: u8, most: usize) -> usize {
    if seed % 8 == 5 {
        seed as usize % most
    } else {
        most
    }
}

#[derive(Clone, Copy)]
struct Point {
    small: i8,
    wide: u64,
    half: u16,
}
impl Point {
    fn turn(self, by: u32) -> Self {
        Self {
            small: (self.half as i8).wrapping_sub(by as i8),
            wide: self.wide.rotate_left(by) ^ self.small as u64,
            half: self.wide as u16,
        }
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Empty,
    Dot(u8),
    Line { from: f32, to: i16 },
    Corner(Point),
}
impl Shape {
    fn new(which: u32, size: u32) -> Self {
        match which % 4 {
            0 => Self::Empty,
            1 => Self::Dot(size as u8),
            2 => Self::Line {
                from: size as f32,
                to: size as i16,
            },
            _ => Self::Corner(Point {
                small: size as i8,
                wide: size.into(),
                half: which as u16,
            }),
        }
    }
    fn area(self) -> u32 {
        match self {
            Self::Empty => 0,
            Self::Dot(size) => size.into(),
            Self::Line { from, to } => (from * to as f32) as u32,
            Self::Corner(point) => point.wide as u32 ^ point.small as u32,
        }
    }
}

fn note(trace: &Cell<u64>, event: u32) {
    trace.set((trace.get() ^ u64::from(event)).wrapping_mul(0x100_0000_01b3) ^ 1);
}

#[inline(never)]
fn note_panic(trace: &Cell<u64>, result: Result<(), Box<dyn Any + Send>>) {
    let Err(payload) = result else { return };
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    note(trace, payload.downcast_ref().copied().unwrap_or(1));
    for byte in text.unwrap_or_default().bytes() {
        note(trace, byte.into());
    }
}

struct Guard<'a>(&'a Cell<u64>, u32);
impl Drop for Guard<'_> {
    fn drop(&mut self) {
        note(self.0, self.1 ^ u32::from(std::thread::panicking()));
    }
}

struct Bomb<'a>(Guard<'a>);
impl Drop for Bomb<'_> {
    fn drop(&mut self) {
        assert!(self.0.1 % 4 != 1 || std::thread::panicking());
    }
}

trait Act {
    fn act(&self, on: u32) -> u32;
}
impl<F: Fn(u32) -> u32> Act for F {
    fn act(&self, on: u32) -> u32 {
        self(on)
    }
}

#[inline(never)]
fn actor(seed: u32) -> Box<dyn Act> {
    let held: Vec<u32> = vec![seed; seed as usize % 7];
    match seed % 3 {
        0 => Box::new(|on: u32| !on),
        1 => Box::new(move |on: u32| held.get(on as usize % 8).map_or(on, |word| word ^ on)),
        _ => Box::new(move |on: u32| seed / (on % 16)),
    }
}

#[inline(never)]
fn twice(body: &mut dyn FnMut(usize)) {
    body(0);
    body(3);
}

fn nested(trace: &Cell<u64>, depth: u32, body: &mut dyn FnMut(usize)) {
    let _guard = Guard(trace, depth);
    if depth > 0 {
        nested(trace, depth - 1, body);
    }
    body(depth as usize);
}

struct Tree(u32, [Option<Box<Tree>>; 2]);
impl Tree {
    fn insert(tree: Option<Box<Self>>, key: u32) -> Option<Box<Self>> {
        let mut node = tree.unwrap_or_else(|| Box::new(Self(key % 32, [None, None])));
        if key % 32 != node.0 {
            let child = &mut node.1[usize::from(key % 32 > node.0)];
            *child = Self::insert(child.take(), key);
        }
        Some(node)
    }
    fn sum(tree: &Option<Box<Self>>) -> u32 {
        let Some(node) = tree else { return 0 };
        node.0 ^ Self::sum(&node.1[0]).rotate_left(3) ^ Self::sum(&node.1[1]).rotate_left(7)
    }
}

#[repr(align(64))]
struct Aligned([u32; 5]);

#[inline(never)]
fn stir(words: &mut [u32], at: usize) {
    words[2] = words[at].rotate_left(9) ^ words.len() as u32;
}

thread_local! {
    static COUNT: Cell<u32> = const { Cell::new(0) };
}

thread_local! {
    static LOG: RefCell<Vec<u32>> = RefCell::new(Vec::with_capacity(2));
}

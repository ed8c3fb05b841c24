//! Files and copies. Their data is a run of `u64`s, each a function of its place.

use std::fs;
use std::hint::black_box;

use gpustd::par;

use crate::measure::{Case, repeat, time};

#[inline(always)]
fn word(index: usize) -> [u8; 8] {
    (index as u64 + 1)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        .to_le_bytes()
}

fn pattern(bytes: usize) -> Vec<u8> {
    par::map(0..bytes / 8, word).into_flattened()
}

fn check(data: &[u8], bytes: usize) {
    assert_eq!(data.len(), bytes);
    let (words, _) = data.as_chunks::<8>();
    par::for_each(0..words.len(), |index| assert!(words[index] == word(index)));
}

pub fn make_file(case: &Case) {
    fs::write(&case.file, pattern(case.count)).expect("the file is writable");
}

pub fn file_read(case: &Case) {
    repeat(case.count, || {
        let mut data: Vec<u8> = Vec::new();
        let elapsed = time(|| data = fs::read(&case.file).expect("the file is readable"));
        check(&data, case.count);
        elapsed
    });
}

pub fn file_write(case: &Case) {
    let data = pattern(case.count);
    repeat(case.count, || {
        _ = fs::remove_file(&case.file);
        time(|| fs::write(&case.file, &data).expect("the file is writable"))
    });
    check(
        &fs::read(&case.file).expect("the file is readable"),
        case.count,
    );
}

pub fn copy_large(case: &Case) {
    let data = pattern(case.count);
    repeat(case.count, || {
        let mut copy: Vec<u8> = Vec::new();
        let elapsed = time(|| copy = black_box(&data).clone());
        check(&copy, case.count);
        // The next clone may get the same memory, which must not hold the answer already.
        black_box(&mut copy).fill(0);
        black_box(&copy);
        elapsed
    });
}

pub fn copy_small(case: &Case) {
    let data = pattern(case.count);
    let mut copy: Vec<u8> = vec![0; case.count];
    repeat(case.count * case.each, || {
        time(|| (0..case.each).for_each(|_| black_box(&mut copy).copy_from_slice(black_box(&data))))
    });
    check(&copy, case.count);
}

//! Reading integers, and sorting and searching arrays. compiler-builtins has the mathematical functions.

use core::ptr;

use libc::{c_char, c_int, c_long, c_ulong, c_void};

use crate::errno;
use crate::export::functions;
use crate::storage::put;

type Text = *const c_char;
type Comparison = unsafe extern "C" fn(*const c_void, *const c_void) -> c_int;

/// The number at the start of the text. One that fits no 64 bits gives some other that does not.
unsafe fn parse(start: Text, end: *mut Text, base: c_int) -> i128 {
    let byte = |index: usize| *start.add(index) as u8;
    if base == 1 || !(0..=36).contains(&base) {
        errno::set(libc::EINVAL);
        return 0;
    }
    let mut at: usize = (0..)
        .take_while(|&index| matches!(byte(index), b' ' | b'\t'..=b'\r'))
        .count();
    let sign: i128 = if byte(at) == b'-' { -1 } else { 1 };
    at += usize::from(matches!(byte(at), b'+' | b'-'));
    let is_hex: bool =
        byte(at) == b'0' && byte(at + 1) | 0x20 == b'x' && byte(at + 2).is_ascii_hexdigit();
    let base: u32 = match base {
        0 | 16 if is_hex => {
            at += 2;
            16
        }
        0 if byte(at) == b'0' => 8,
        0 => 10,
        _ => base as u32,
    };
    let (first, mut value): (usize, i128) = (at, 0);
    while let Some(digit) = char::from(byte(at)).to_digit(base) {
        value = (value * i128::from(base) + i128::from(digit)).min(1 << 64);
        at += 1;
    }
    put(end, if at == first { start } else { start.add(at) });
    sign * value
}

fn out_of_range<T>(nearest: T) -> T {
    errno::set(libc::ERANGE);
    nearest
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strtol(start: Text, end: *mut Text, base: c_int) -> c_long {
    let value: i128 = parse(start, end, base);
    value
        .try_into()
        .unwrap_or_else(|_| out_of_range(if value < 0 { c_long::MIN } else { c_long::MAX }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strtoul(start: Text, end: *mut Text, base: c_int) -> c_ulong {
    let value: i128 = parse(start, end, base);
    if value.unsigned_abs() >> 64 == 0 {
        value as c_ulong
    } else {
        out_of_range(c_ulong::MAX)
    }
}

functions! {
    strtoll(start: Text, end: *mut Text, base: c_int) -> c_long = strtol(start, end, base);
    strtoull(start: Text, end: *mut Text, base: c_int) -> c_ulong = strtoul(start, end, base);
    atol(start: Text) -> c_long = strtol(start, ptr::null_mut(), 10);
    atoll(start: Text) -> c_long = atol(start);
    atoi(start: Text) -> c_int = atol(start) as c_int;
    abs(value: c_int) -> c_int = value.wrapping_abs();
    labs(value: c_long) -> c_long = value.wrapping_abs();
}

/// A heap sort, which needs no memory.
#[unsafe(no_mangle)]
unsafe extern "C" fn qsort(start: *mut u8, count: usize, size: usize, compare: Comparison) {
    let item = |index: usize| start.add(index * size);
    let is_less = |a: usize, b: usize| compare(item(a).cast(), item(b).cast()) < 0;
    let sink = |mut parent: usize, end: usize| {
        while let mut child = 2 * parent + 1
            && child < end
        {
            child += usize::from(child + 1 < end && is_less(child, child + 1));
            if !is_less(parent, child) {
                break;
            }
            ptr::swap_nonoverlapping(item(parent), item(child), size);
            parent = child;
        }
    };
    (0..count / 2).rev().for_each(|parent| sink(parent, count));
    for end in (1..count).rev() {
        ptr::swap_nonoverlapping(item(0), item(end), size);
        sink(0, end);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bsearch(
    key: *const c_void,
    start: *mut c_void,
    count: usize,
    size: usize,
    compare: Comparison,
) -> *mut c_void {
    let (mut low, mut high): (usize, usize) = (0, count);
    while low < high {
        let middle: usize = low.midpoint(high);
        match compare(key, start.add(middle * size)) {
            0 => return start.add(middle * size),
            ..0 => high = middle,
            _ => low = middle + 1,
        }
    }
    ptr::null_mut()
}

//! C's strings. The runtime and compiler-builtins have `strlen`, `memcpy` and its kin.

use core::ptr;

use gpustd_libc::protocol::Op;
use libc::{c_char, c_int, c_void};

use crate::errno::{Errno, Result, code, pointer};
use crate::export::functions;
use crate::host::fetch_all;
use crate::malloc::allocate;
use crate::storage::{bytes, lasting, put_text, text};

type Text = *const c_char;

/// The text, or its first `most` bytes.
unsafe fn prefix<'a>(start: Text, most: usize) -> &'a [u8] {
    bytes(start.cast(), strnlen(start, most))
}

unsafe fn at<T>(start: *const T, index: Option<usize>) -> *mut T {
    index.map_or(ptr::null_mut(), |index| start.byte_add(index).cast_mut())
}

unsafe fn compare(a: Text, b: Text, most: usize, fold: impl Fn(u8) -> u8) -> c_int {
    let mut pairs = (0..most).map(|index| (fold(*a.add(index) as u8), fold(*b.add(index) as u8)));
    pairs
        .find(|&(a, b)| a != b || a == 0)
        .map_or(0, |(a, b)| c_int::from(a) - c_int::from(b))
}

functions! {
    strnlen(start: Text, most: usize) -> usize = (0..most).find(|&index| *start.add(index) == 0).unwrap_or(most);
    strcmp(a: Text, b: Text) -> c_int = strncmp(a, b, usize::MAX);
    strncmp(a: Text, b: Text, most: usize) -> c_int = compare(a, b, most, |byte| byte);
    strcasecmp(a: Text, b: Text) -> c_int = strncasecmp(a, b, usize::MAX);
    strncasecmp(a: Text, b: Text, most: usize) -> c_int = compare(a, b, most, |byte| byte.to_ascii_lowercase());
    strcoll(a: Text, b: Text) -> c_int = strcmp(a, b);

    memchr(start: *const c_void, byte: c_int, length: usize) -> *mut c_void =
        at(start, (0..length).find(|&index| *start.cast::<u8>().add(index) == byte as u8));
    memrchr(start: *const c_void, byte: c_int, length: usize) -> *mut c_void =
        at(start, bytes(start, length).iter().rposition(|&other| other == byte as u8));
    memmem(start: *const c_void, length: usize, wanted: *const c_void, size: usize) -> *mut c_void =
        at(start, (0..=length).find(|&index| bytes(start, length)[index..].starts_with(bytes(wanted, size))));
    strchr(start: Text, byte: c_int) -> *mut c_char = memchr(start.cast(), byte, text(start).len() + 1).cast();
    strrchr(start: Text, byte: c_int) -> *mut c_char = memrchr(start.cast(), byte, text(start).len() + 1).cast();
    strstr(start: Text, wanted: Text) -> *mut c_char =
        memmem(start.cast(), text(start).len(), wanted.cast(), text(wanted).len()).cast();
    strspn(start: Text, set: Text) -> usize = text(start).iter().take_while(|byte| text(set).contains(byte)).count();
    strcspn(start: Text, set: Text) -> usize = text(start).iter().take_while(|byte| !text(set).contains(byte)).count();
    strpbrk(start: Text, set: Text) -> *mut c_char = at(start, Some(strcspn(start, set)).filter(|&index| *start.add(index) != 0));

    strcpy(to: *mut c_char, from: Text) -> *mut c_char = pointer(put_text(text(from), to, usize::MAX));
    stpcpy(to: *mut c_char, from: Text) -> *mut c_char = strcpy(to, from).add(text(from).len());
    strcat(to: *mut c_char, from: Text) -> *mut c_char = strncat(to, from, usize::MAX);
    strdup(from: Text) -> *mut c_char = strndup(from, usize::MAX);

    strerror(code: c_int) -> *mut c_char = pointer(fetch_all(Op::ErrorMessage, code as u64, &[]).and_then(|text| lasting(&text)));
    __xpg_strerror_r(error: c_int, to: *mut c_char, length: usize) -> c_int = code(describe(error, to, length));

    toupper(byte: c_int) -> c_int = u8::try_from(byte).map_or(byte, |byte| byte.to_ascii_uppercase().into());
    tolower(byte: c_int) -> c_int = u8::try_from(byte).map_or(byte, |byte| byte.to_ascii_lowercase().into());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strncpy(to: *mut c_char, from: Text, length: usize) -> *mut c_char {
    let copied: usize = strnlen(from, length);
    to.copy_from_nonoverlapping(from, copied);
    to.add(copied).write_bytes(0, length - copied);
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strncat(to: *mut c_char, from: Text, most: usize) -> *mut c_char {
    pointer(put_text(prefix(from, most), to.add(text(to).len()), usize::MAX).map(|_| to))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strndup(from: Text, most: usize) -> *mut c_char {
    let from: &[u8] = prefix(from, most);
    pointer(allocate(from.len() + 1, 1).and_then(|to| put_text(from, to.cast(), usize::MAX)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn explicit_bzero(start: *mut c_void, length: usize) {
    start.write_bytes(0, length);
    core::hint::black_box(start);
}

/// Writes as much of the message as fits.
unsafe fn describe(error: c_int, to: *mut c_char, length: usize) -> Result<()> {
    let message = fetch_all(Op::ErrorMessage, error as u64, &[])?;
    put_text(
        &message[..message.len().min(length.saturating_sub(1))],
        to,
        length,
    )?;
    match Errno(error).name() {
        None if error != 0 => Err(Errno::EINVAL),
        _ if message.len() >= length => Err(Errno::ERANGE),
        _ => Ok(()),
    }
}

macro_rules! classes {
    ($($name:ident = $test:expr;)*) => {
        functions! { $($name(byte: c_int) -> c_int = u8::try_from(byte).ok().filter($test).is_some().into();)* }
    };
}

classes! {
    isalnum = u8::is_ascii_alphanumeric;
    isalpha = u8::is_ascii_alphabetic;
    isblank = |byte| matches!(byte, b' ' | b'\t');
    iscntrl = u8::is_ascii_control;
    isdigit = u8::is_ascii_digit;
    isgraph = u8::is_ascii_graphic;
    islower = u8::is_ascii_lowercase;
    isprint = |byte| matches!(byte, b' '..=b'~');
    ispunct = u8::is_ascii_punctuation;
    isspace = |byte| matches!(byte, b' ' | b'\t'..=b'\r');
    isupper = u8::is_ascii_uppercase;
    isxdigit = u8::is_ascii_hexdigit;
}

//! `memcpy` and its kin, for one lane or one warp. `bulk` chooses between those and a grid.
//!
//! A lane waits hundreds of cycles for a load but not for a store, so these routines load whole
//! aligned words, several at a time, and shift them into place. An aligned word that holds one byte
//! of a buffer is always mapped, and bytes outside the buffer are shifted out unseen.

mod task;
pub mod team;
#[cfg(test)]
mod tests;
pub mod word;

pub use task::Task;

pub const TEAM_BYTES: usize = crate::protocol::abi::TEAM_BYTES as usize;

/// `memmove` for a kernel that has no context.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_memmove_alone(
    destination: *mut u8,
    source: *const u8,
    length: usize,
) -> *mut u8 {
    // SAFETY: the contract of `memmove`.
    unsafe { Task::copy(destination, source, length).run_alone() };
    destination
}

/// `memset` for a kernel that has no context.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_memset_alone(
    destination: *mut u8,
    byte: i32,
    length: usize,
) -> *mut u8 {
    // SAFETY: the contract of `memset`.
    unsafe { Task::fill(destination, byte as u8, length).run_alone() };
    destination
}

/// `memcmp` and `bcmp`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_memcmp(left: *const u8, right: *const u8, length: usize) -> i32 {
    // SAFETY: the contract of `memcmp`.
    unsafe { compare(left, right, length) }
}

/// # Safety
///
/// As `memcmp`.
#[inline(always)]
pub unsafe fn compare(left: *const u8, right: *const u8, length: usize) -> i32 {
    let mut done: usize = 0;
    while done < length {
        let step = (length - done).min(8);
        // SAFETY: the contract of `memcmp`.
        let (a, b) = unsafe {
            (
                word::load(left.expose_provenance() + done, step),
                word::load(right.expose_provenance() + done, step),
            )
        };
        // The first byte is the lowest, so bytes past the end differ only above this bit.
        let first = (a ^ b).trailing_zeros() & !7;
        if (first as usize) < step * 8 {
            return i32::from((a >> first) as u8) - i32::from((b >> first) as u8);
        }
        done += step;
    }
    0
}

/// Copies `text` to whole words, the last padded with anything. Over the bus, every store is a
/// packet, so this makes as few as it can.
///
/// # Safety
///
/// `words` is valid for `text.len()` rounded up to whole words.
#[inline]
pub unsafe fn copy_to_words(words: *mut u64, text: &[u8]) {
    let whole = if text.len() >= TEAM_BYTES {
        text.len() / 8
    } else {
        0
    };
    // SAFETY: the caller's promise.
    unsafe {
        if whole != 0 {
            let task = Task::copy(words.cast(), text.as_ptr(), whole * 8);
            match team::is_present() {
                true => team::run(task),
                false => task.run_alone(),
            }
        }
        copy_short_to_words(words.add(whole), text.get_unchecked(whole * 8..));
    }
}

#[inline(always)]
unsafe fn copy_short_to_words(words: *mut u64, text: &[u8]) {
    let (to, from) = (words.expose_provenance(), text.as_ptr().expose_provenance());
    let mut done: usize = 0;
    // SAFETY: the caller's promise. Pairs are stored only where they are aligned and both are needed.
    unsafe {
        while done < text.len() {
            let (rest, place) = (text.len() - done, to + done);
            let first = word::load(from + done, rest.min(8));
            if rest > 8 && place.is_multiple_of(16) {
                let second = word::load(from + done + 8, (rest - 8).min(8));
                word::write(place, u128::from(second) << 64 | u128::from(first));
                done += 16;
            } else {
                word::write(place, first);
                done += 8;
            }
        }
    }
}

//! Up to a word of bytes at any alignment.

use core::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

/// # Safety
///
/// `address` is aligned for `T` and mapped.
#[inline(always)]
pub unsafe fn read<T>(address: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { with_exposed_provenance::<T>(address).read() }
}

/// # Safety
///
/// `address` is aligned for `T` and valid for writing one.
#[inline(always)]
pub unsafe fn write<T>(address: usize, value: T) {
    // SAFETY: the caller's promise.
    unsafe { with_exposed_provenance_mut::<T>(address).write(value) }
}

/// The `length` bytes at `address`, at most 8, in the low end of a word whose rest is arbitrary.
///
/// # Safety
///
/// Those bytes are readable.
#[inline(always)]
pub unsafe fn load(address: usize, length: usize) -> u64 {
    let (aligned, skew) = (address & !7, address & 7);
    // SAFETY: each word that is read holds one of the bytes.
    let (low, high): (u64, u64) = unsafe {
        (
            if length != 0 { read(aligned) } else { 0 },
            if skew + length > 8 {
                read(aligned + 8)
            } else {
                0
            },
        )
    };
    low >> (skew * 8) | high << 1 << (63 - skew * 8)
}

/// Stores the low `length` bytes of `value`, at most 8.
///
/// # Safety
///
/// Those bytes are writable.
#[inline(always)]
pub unsafe fn store(address: usize, value: u64, length: usize) {
    // SAFETY: each store is aligned and within the bytes.
    unsafe {
        if (address | length) & 3 == 0 {
            for half in 0..2 {
                if half * 4 < length {
                    write(address + half * 4, (value >> (half * 32)) as u32);
                }
            }
        } else {
            for byte in 0..8 {
                if byte < length {
                    write(address + byte, (value >> (byte * 8)) as u8);
                }
            }
        }
    }
}

/// `memmove` of at most 16 bytes.
///
/// # Safety
///
/// As `memmove`.
#[inline(always)]
pub unsafe fn move_short(destination: usize, source: usize, length: usize) {
    // SAFETY: the caller's promise. Everything is loaded before anything is stored.
    unsafe {
        let first = load(source, length.min(8));
        if length > 8 {
            let second = load(source + 8, length - 8);
            store(destination + 8, second, length - 8);
        }
        store(destination, first, length.min(8));
    }
}

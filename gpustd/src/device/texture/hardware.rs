//! A GPU's instructions for textures and surfaces.
//!
//! The caller of each is a lane of a GPU, and the handle is of an array of `T` with `D` dimensions. A surface's
//! place is within the array, and its x counts bytes.

use super::texel::{Channels, Texel};

/// One instruction for each number of dimensions. Its comment names the coordinates that it may not use.
#[cfg(target_os = "cuda")]
macro_rules! instruction {
    ($name:literal, $before:literal, $after:literal, $handle:ident, $place:ident, $($operands:tt)*) => {
        match D {
            1 => instruction!(@one $name, ".1d", $before, "{x}", $after, $handle, $place, $($operands)*),
            2 => instruction!(@one $name, ".2d", $before, "{x}, {y}", $after, $handle, $place, $($operands)*),
            _ => instruction!(@one $name, ".3d", $before, "{x}, {y}, {z}, {z}", $after, $handle, $place, $($operands)*),
        }
    };
    (@one $name:literal, $shape:literal, $before:literal, $at:literal, $after:literal, $handle:ident, $place:ident, $($operands:tt)*) => {
        core::arch::asm!(
            concat!($name, $shape, $before, " [{handle}, {{", $at, "}}]", $after, "; /* {y} {z} */"),
            $($operands)*,
            handle = in(reg64) $handle,
            x = in(reg32) $place[0],
            y = in(reg32) $place[1],
            z = in(reg32) $place[2],
            options(nostack)
        )
    };
}

/// The host only checks a kernel's types, and reaches none of this.
#[cfg(not(target_os = "cuda"))]
macro_rules! instruction {
    ($name:literal, $before:literal, $after:literal, $handle:ident, $place:ident, $($way:ident($class:ident) $value:expr),*) => {
        nowhere(($handle, $place, $(instruction!(@$way $value)),*))
    };
    (@out $value:expr) => { &raw mut $value };
    (@in $value:expr) => { $value };
}

#[cfg(not(target_os = "cuda"))]
unsafe fn nowhere<Operands>(_: Operands) {
    unreachable!("only a kernel has textures")
}

#[inline(always)]
pub(super) unsafe fn sample<T: Texel, const D: usize>(handle: u64, point: [f32; 3]) -> Channels {
    let mut got: Channels = [0; 4];
    macro_rules! tex {
        ($types:literal) => {
            instruction!("tex", $types, "", handle, point, out(reg32) got[0], out(reg32) got[1], out(reg32) got[2], out(reg32) got[3])
        };
    }
    // SAFETY: the caller's promise. Any point is allowed.
    unsafe {
        match T::GIVES_INTEGERS {
            true => tex!(".v4.u32.f32 {{{}, {}, {}, {}}},"),
            false => tex!(".v4.f32.f32 {{{}, {}, {}, {}}},"),
        }
    }
    got
}

#[inline(always)]
pub(super) unsafe fn load<T: Texel, const D: usize>(handle: u64, place: [u32; 3]) -> T {
    let (mut got, mut narrow): (Channels, u16) = ([0; 4], 0);
    // SAFETY: the caller's promise. A texel fits in four words, and any bits are one.
    unsafe {
        match size_of::<T>() {
            1 => instruction!("suld.b", ".b8.trap {{{}}},", "", handle, place, out(reg16) narrow),
            2 => instruction!("suld.b", ".b16.trap {{{}}},", "", handle, place, out(reg16) narrow),
            4 => instruction!("suld.b", ".b32.trap {{{}}},", "", handle, place, out(reg32) got[0]),
            8 => {
                instruction!("suld.b", ".v2.b32.trap {{{}, {}}},", "", handle, place, out(reg32) got[0], out(reg32) got[1])
            }
            _ => instruction!(
                "suld.b", ".v4.b32.trap {{{}, {}, {}, {}}},", "", handle, place,
                out(reg32) got[0], out(reg32) got[1], out(reg32) got[2], out(reg32) got[3]
            ),
        }
        got[0] |= u32::from(narrow);
        got.as_ptr().cast::<T>().read()
    }
}

#[inline(always)]
pub(super) unsafe fn store<T: Texel, const D: usize>(handle: u64, place: [u32; 3], texel: T) {
    let mut words: Channels = [0; 4];
    // SAFETY: the caller's promise. A texel fits in four words, and has no padding.
    unsafe {
        words.as_mut_ptr().cast::<T>().write(texel);
        let [a, b, c, d] = words;
        match size_of::<T>() {
            1 => instruction!("sust.b", ".b8.trap", ", {{{}}}", handle, place, in(reg16) a as u16),
            2 => instruction!("sust.b", ".b16.trap", ", {{{}}}", handle, place, in(reg16) a as u16),
            4 => instruction!("sust.b", ".b32.trap", ", {{{}}}", handle, place, in(reg32) a),
            8 => {
                instruction!("sust.b", ".v2.b32.trap", ", {{{}, {}}}", handle, place, in(reg32) a, in(reg32) b)
            }
            _ => instruction!(
                "sust.b", ".v4.b32.trap", ", {{{}, {}, {}, {}}}", handle, place,
                in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d
            ),
        }
    }
}

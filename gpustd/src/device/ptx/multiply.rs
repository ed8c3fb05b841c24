//! The tensor cores.
//!
//! Braces around an instruction keep the linker's dialect from rewriting it. Its rules are about arithmetic, and would
//! put instructions between those of one product.

use crate::device::arch::{at_least, exactly};
use crate::device::instruction::instruction;
use crate::device::number::{Format, Number};

/// `ldmatrix.x4`, from sm_80: the warp loads four matrices of 8 by 8 halves. Each lane names one row.
#[inline(always)]
pub unsafe fn load_matrices(row: u32, transposes: bool) -> [u32; 4] {
    let mut parts: [u32; 4] = [0; 4];
    macro_rules! load {
        ($manner:literal) => {
            instruction!(at_least::<80>();
                concat!("{{ ldmatrix.sync.aligned.m8n8.x4", $manner, ".shared.b16 {{ {}, {}, {}, {} }}, [{}]; }}"),
                out(reg32) parts[0], out(reg32) parts[1], out(reg32) parts[2], out(reg32) parts[3], in(reg32) row)
        };
    }
    match transposes {
        true => load!(".trans"),
        false => load!(""),
    }
    parts
}

/// `mma.sync`, from sm_80: the warp adds a product to 16 by 8 sums. Its depth is 16, or 8 for `f32`.
#[inline(always)]
pub unsafe fn mma<T: Number>(sums: &mut [f32; 4], left: [u32; 4], right: [u32; 2]) {
    macro_rules! multiply {
        ($depth:literal, $type:literal) => {
            instruction!(at_least::<80>();
                concat!(
                    "{{ mma.sync.aligned.m16n8k", $depth, ".row.col.f32", $type, $type,
                    ".f32 {{ {0}, {1}, {2}, {3} }}, {{ {4}, {5}, {6}, {7} }}, {{ {8}, {9} }}, {{ {0}, {1}, {2}, {3} }}; }}"
                ),
                inout(reg32) sums[0], inout(reg32) sums[1], inout(reg32) sums[2], inout(reg32) sums[3],
                in(reg32) left[0], in(reg32) left[1], in(reg32) left[2], in(reg32) left[3],
                in(reg32) right[0], in(reg32) right[1], options(nomem))
        };
    }
    match T::FORMAT {
        Format::F16 => multiply!(16, ".f16"),
        Format::Bf16 => multiply!(16, ".bf16"),
        Format::Tf32 => multiply!(8, ".tf32"),
    }
}

/// `wgmma.mma_async`, on sm_90 alone: four warps start a product of 64 rows by `COLUMNS`, which is 64, 128, 192 or 256.
/// Its depth is 16, or 8 for `f32`, which cannot be transposed.
///
/// A lane has half as many `sums` as there are columns. Unless it `adds`, the product replaces them. `left` and `right`
/// are matrix descriptors. [`pin`] the sums before its fence and after its wait.
#[inline(always)]
pub unsafe fn wgmma<
    T: Number,
    const COLUMNS: usize,
    const TRANSPOSES_LEFT: bool,
    const TRANSPOSES_RIGHT: bool,
>(
    sums: &mut [f32],
    left: u64,
    right: u64,
    adds: bool,
) {
    // SAFETY: the caller's promise.
    unsafe {
        start_wgmma::<T, COLUMNS, false, TRANSPOSES_LEFT, TRANSPOSES_RIGHT>(
            sums,
            (left, [0; 4]),
            right,
            adds,
        )
    }
}

/// [`wgmma`] for `f16` and `bf16`, whose left factor is in registers as for [`mma`]. Set those before its fence.
#[inline(always)]
pub unsafe fn wgmma_from_registers<
    T: Number,
    const COLUMNS: usize,
    const TRANSPOSES_RIGHT: bool,
>(
    sums: &mut [f32],
    left: [u32; 4],
    right: u64,
    adds: bool,
) {
    assert!(
        size_of::<T>() == 2,
        "a left factor in registers holds halves"
    );
    // SAFETY: the caller's promise.
    unsafe {
        start_wgmma::<T, COLUMNS, true, false, TRANSPOSES_RIGHT>(sums, (0, left), right, adds)
    }
}

#[inline(always)]
unsafe fn start_wgmma<
    T: Number,
    const COLUMNS: usize,
    const FROM_REGISTERS: bool,
    const TRANSPOSES_LEFT: bool,
    const TRANSPOSES_RIGHT: bool,
>(
    sums: &mut [f32],
    (left, words): (u64, [u32; 4]),
    right: u64,
    adds: bool,
) {
    const { assert!(matches!(COLUMNS, 64 | 128 | 192 | 256)) };
    let sums: &mut [f32] = &mut sums[..COLUMNS / 2];
    macro_rules! placeholder {
        ($_index:literal) => {
            ", {}"
        };
    }
    macro_rules! multiply {
        ($columns:literal $depth:literal $type:literal $left:literal $end:literal [$($index:literal)*] $($operands:tt)*) => {
            instruction!(exactly::<90>();
                concat!(
                    "{{ .reg .pred adds; setp.ne.b32 adds, {adds}, 0; wgmma.mma_async.sync.aligned.m64n", $columns, "k", $depth,
                    ".f32", $type, $type, " {{ {}", $(placeholder!($index),)* " }}, ", $left, ", {right}, adds, 1, 1", $end, "; }}"
                ),
                inout(reg32) sums[0], $(inout(reg32) sums[$index],)*
                right = in(reg64) right, adds = in(reg32) u32::from(adds), $($operands)*)
        };
    }
    macro_rules! halves {
        ($columns:literal $type:literal $indices:tt) => {
            if const { FROM_REGISTERS } {
                multiply!($columns 16 $type "{{ {a}, {b}, {c}, {d} }}" ", {flips_right}" $indices
                    a = in(reg32) words[0], b = in(reg32) words[1], c = in(reg32) words[2], d = in(reg32) words[3],
                    flips_right = const TRANSPOSES_RIGHT as u32)
            } else {
                multiply!($columns 16 $type "{left}" ", {flips_left}, {flips_right}" $indices left = in(reg64) left,
                    flips_left = const TRANSPOSES_LEFT as u32, flips_right = const TRANSPOSES_RIGHT as u32)
            }
        };
    }
    // Each width has the indices of the narrower ones, and 32 more.
    macro_rules! widths {
        ([$($earlier:literal)*] $columns:literal [$($own:literal)*] $($wider:tt)*) => {
            if const { COLUMNS == $columns } {
                if const { matches!(T::FORMAT, Format::F16) } {
                    halves!($columns ".f16" [$($earlier)* $($own)*])
                } else if const { matches!(T::FORMAT, Format::Bf16) } {
                    halves!($columns ".bf16" [$($earlier)* $($own)*])
                } else {
                    multiply!($columns 8 ".tf32" "{left}" "" [$($earlier)* $($own)*] left = in(reg64) left)
                }
            }
            widths!([$($earlier)* $($own)*] $($wider)*)
        };
        ($_all:tt) => {};
    }
    widths! {
        []
        64 [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31]
        128 [32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63]
        192 [64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95]
        256 [96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111
            112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127]
    }
}

/// `wgmma.fence`, on sm_90 alone: comes before a [`wgmma`] whose sums other instructions have used.
#[inline(always)]
pub unsafe fn fence_wgmma() {
    instruction!(exactly::<90>(); "wgmma.fence.sync.aligned;");
}

/// `wgmma.commit_group`, on sm_90 alone: makes a group of the latest products.
#[inline(always)]
pub unsafe fn commit_wgmma() {
    instruction!(exactly::<90>(); "wgmma.commit_group.sync.aligned;");
}

/// `wgmma.wait_group`, on sm_90 alone: waits for all but the `LATEST` groups.
#[inline(always)]
pub unsafe fn wait_for_wgmma<const LATEST: u32>() {
    instruction!(exactly::<90>(); "wgmma.wait_group.sync.aligned {};", const LATEST);
}

/// The same sum, in a register here and no sooner or later. It is no instruction.
#[inline(always)]
pub unsafe fn pin(mut sum: f32) -> f32 {
    instruction!(true; "// {}", inout(reg32) sum, options(nomem));
    sum
}

/// A register that holds some number, for a [`wgmma`] that does not add. It is no instruction.
#[inline(always)]
pub unsafe fn unset() -> f32 {
    let mut sum: f32 = 0.0;
    instruction!(true; "// {}", out(reg32) sum, options(nomem));
    sum
}

/// [`pin`] for the left factor of [`wgmma_from_registers`].
#[inline(always)]
pub(crate) unsafe fn pin_word(mut word: u32) -> u32 {
    instruction!(true; "// {}", inout(reg32) word, options(nomem));
    word
}

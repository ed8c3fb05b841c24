//! What the launcher and the linker tell the runtime.

use core::mem::MaybeUninit;

use crate::protocol::abi::{Boot, LaunchStatus};

#[unsafe(export_name = "__gpustd_boot")]
static mut BOOT: MaybeUninit<Boot> = MaybeUninit::zeroed();

/// A pointer in a static that PTX cannot express, and that is written at start-up instead.
#[repr(C)]
pub struct Fixup {
    pub holder: *mut u8,
    pub offset: usize,
    pub target: *const u8,
    /// Above 1 if the target will move.
    pub align: usize,
    pub addend: isize,
}

/// A static that is aligned further than the driver aligns. Its contents move up into its spare room.
#[repr(C)]
pub struct Move {
    pub start: *mut u8,
    pub bytes: usize,
    pub align: usize,
}

/// The linker's description of the program.
#[repr(C)]
pub struct Program {
    /// The initial values of all thread-locals: a multiple of 16 bytes that ends at the context.
    pub locals: *const u128,
    pub locals_bytes: usize,
    /// The alignment that a context needs. `locals_bytes` is a multiple of it or below 128.
    pub context_align: usize,
    pub fixups: *const Fixup,
    pub fixup_count: usize,
    pub moves: *const Move,
    pub move_count: usize,
    /// None in an image of kernels alone.
    pub main: Option<unsafe extern "C" fn(i32, *const *const u8) -> i32>,
    /// std's end of a panic that left a kernel. The status is null unless this panic was first.
    pub uncaught_panic: Option<unsafe fn(*mut u8, *mut LaunchStatus)>,
}

unsafe extern "Rust" {
    #[link_name = "__gpustd_program"]
    static PROGRAM: Program;
}

#[inline]
pub fn boot() -> &'static Boot {
    // SAFETY: the launcher wrote it before any code ran, and nothing writes it again.
    unsafe { &*(&raw const BOOT).cast() }
}

#[inline]
pub fn program() -> &'static Program {
    // SAFETY: the linker defines it as a constant.
    unsafe { &PROGRAM }
}

/// Whether this is the cpu device.
#[inline]
pub fn on_cpu() -> bool {
    boot().cpu_primitives != 0
}

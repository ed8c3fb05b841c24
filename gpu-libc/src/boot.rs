//! What the launcher and the linker tell the runtime, and the kernel that starts it.

use core::mem::MaybeUninit;

use crate::mem::Task;
use crate::protocol::abi::{Boot, LaunchStatus};

#[unsafe(export_name = "__gpustd_boot")]
static mut BOOT: MaybeUninit<Boot> = MaybeUninit::zeroed();

/// A pointer in a static that PTX cannot express, and that is written at start-up instead.
#[repr(C)]
struct Fixup {
    holder: *mut u8,
    offset: usize,
    target: *const u8,
    /// Above 1 if the target will move.
    align: usize,
    addend: isize,
}

/// A static that is aligned further than the driver aligns. Its contents move up into its spare room.
#[repr(C)]
struct Move {
    start: *mut u8,
    bytes: usize,
    align: usize,
}

/// The linker's description of the program.
#[repr(C)]
pub struct Program {
    /// The initial values of all thread-locals: a multiple of 16 bytes that ends at the context.
    pub locals: *const u128,
    pub locals_bytes: usize,
    /// The alignment that a context needs. `locals_bytes` is a multiple of it or below 128.
    pub context_align: usize,
    fixups: *const Fixup,
    fixup_count: usize,
    moves: *const Move,
    move_count: usize,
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

/// The body of `INIT_KERNEL`. It has no context.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_initialise() {
    // SAFETY: the linker's table names writable statics, and nothing else is running.
    unsafe {
        let round_up = |address: usize, align: usize| (address + align - 1) & !(align - 1);
        for fixup in (0..program().fixup_count).map(|index| &*program().fixups.add(index)) {
            let slot: *mut *const u8 = fixup.holder.add(fixup.offset).cast();
            let target = fixup
                .target
                .map_addr(|address| round_up(address, fixup.align));
            slot.write_unaligned(target.wrapping_offset(fixup.addend));
        }
        for &Move {
            start,
            bytes,
            align,
        } in (0..program().move_count).map(|index| &*program().moves.add(index))
        {
            Task::copy(
                start.map_addr(|address| round_up(address, align)),
                start,
                bytes,
            )
            .run_alone();
        }
        crate::heap::initialise(boot().heap);
    }
}

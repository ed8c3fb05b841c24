//! What the launcher and the linker tell the runtime, and the kernel that starts it.

use core::mem::MaybeUninit;
use core::slice;

use crate::protocol::abi::{Boot, LaunchStatus};

#[unsafe(export_name = "__gpustd_boot")]
static mut BOOT: MaybeUninit<Boot> = MaybeUninit::zeroed();

/// A pointer in a static that PTX cannot express, and that is written at start-up instead.
#[repr(C)]
struct Fixup {
    holder: *mut u8,
    offset: usize,
    target: *const u8,
    addend: isize,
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
        for fixup in slice::from_raw_parts(program().fixups, program().fixup_count) {
            let slot: *mut *const u8 = fixup.holder.add(fixup.offset).cast();
            slot.write_unaligned(fixup.target.wrapping_offset(fixup.addend));
        }
        crate::heap::initialise(boot().heap);
    }
}

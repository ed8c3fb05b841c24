//! The kernel that readies the runtime, before any other runs.

use crate::boot::{Move, boot, program};
use crate::heap;
use crate::mem::Task;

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
        heap::initialise(boot().heap);
    }
}

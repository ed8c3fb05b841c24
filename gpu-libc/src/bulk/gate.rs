//! What core and alloc ask before any bulk operation. The linker closes these gates in code that lanes run.

use crate::context::{Role, role};
use crate::kernel::Slot;

/// Whether the caller is a thread that is likely to get a grid.
#[unsafe(export_name = "gpustd.bulk.is_open")]
#[inline(never)]
pub extern "C" fn is_open() -> bool {
    role() != Role::Lane && Slot::is_any_free()
}

/// As [`is_open`]. The linker also closes this gate in a program with an allocator of its own.
#[unsafe(export_name = "gpustd.bulk.is_heap_open")]
#[inline(never)]
extern "C" fn is_heap_open() -> bool {
    is_open()
}

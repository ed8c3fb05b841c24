//! Lanes that stand in for the threads of a pool, and so run code that was written for threads.
//!
//! Such a lane's stack grows, it waits when its job has used up the heap, and with few items it has a
//! warp's help in copying.

use core::ptr;

use super::slot::Slot;
use crate::boot::on_cpu;
pub use crate::brake::Brake;
pub use crate::context::is_pool_lane;
use crate::mem::team;
use crate::{company, context, heap, primitive, segments};

unsafe extern "C" {
    /// Marks code that only a thread can run. The linker removes the call.
    #[link_name = "__gpustd_bind_to_thread"]
    pub safe fn bind_to_thread();
    /// Marks a program in which only threads can stand in a pool. The linker removes the call.
    #[link_name = "__gpustd_bind_all_to_threads"]
    pub safe fn bind_all_to_threads();
    /// Whether the kernel with this number can reach a mark. The linker writes the function.
    #[link_name = "__gpustd_is_thread_bound"]
    safe fn thread_bound(kernel: u32) -> u32;
}

/// Whether the kernel with this number must not be run, because of one of the marks.
#[inline]
pub fn is_thread_bound(kernel: u32) -> bool {
    thread_bound(kernel) != 0
}

/// The whole of a pool's kernel: as [`Slot::serve`], but lanes that a brake has held may leave some
/// shares unclaimed.
///
/// # Safety
///
/// As [`Slot::serve`]; `run` does not unwind.
#[inline(always)]
pub unsafe fn serve(argument: *const Slot, run: impl Fn(*const u8, u32, u32)) {
    let context = context::current();
    // SAFETY: the caller's promise, and the context is this lane's. With a warp to each share, the
    // block is one warp, and the slot stays this job's until its first lane has left.
    unsafe {
        let (slot, work) = Slot::enter(argument);
        let is_by_warps: bool = slot.is_by_warps();
        let has_team: bool = is_by_warps && !on_cpu();
        if is_by_warps {
            primitive::warp_barrier();
            if primitive::lane_in_block() != 0 {
                return if has_team {
                    team::help()
                };
            }
        }
        __gpustd_enter_pool(has_team);
        slot.take_shares(work, run, || (*context).was_braked);
        if !(*context).roll.is_null() {
            company::leave();
            ((*context).roll, (*context).company) = (ptr::null(), 0);
        }
        if has_team {
            (*context).has_team = false;
            team::dismiss();
        }
        (*context).brake = ptr::null();
        slot.leave();
    }
}

/// The linker lets stacks grow only in a program that calls this.
#[unsafe(no_mangle)]
#[inline(never)]
unsafe extern "C" fn __gpustd_enter_pool(has_team: bool) {
    let context = context::current();
    // SAFETY: the context is this lane's.
    unsafe {
        ((*context).is_pool_lane, (*context).has_team) = (true, has_team);
        ((*context).segments, (*context).forwards_panic) = (ptr::null_mut(), false);
        ((*context).brake, (*context).was_braked) = (ptr::null(), false);
        (*context).roll = ptr::null();
    }
}

/// Puts the lane's allocations under `brake`, as those of this turn. From its first turn on, the lane
/// keeps [`company`] with the others of its warp.
///
/// # Safety
///
/// The caller is a pool's lane in [`serve`], and the brake lives until its job has ended.
#[inline]
pub unsafe fn begin_turn(brake: &Brake<'_>, turn: u32) {
    let context = context::current();
    // SAFETY: the context is this lane's, and `serve` leaves the company.
    unsafe {
        if (*context).brake.is_null() {
            begin_first_turn();
        }
        ((*context).brake, (*context).turn) = (ptr::from_ref(brake).cast(), turn);
    }
}

#[inline(never)]
unsafe fn begin_first_turn() {
    let context = context::current();
    heap::widen_cache();
    // SAFETY: the promise of `begin_turn`. A lane with a team is alone in its warp.
    unsafe {
        if !(*context).has_team {
            company::join(Slot::number((*context).launch));
        }
    }
}

/// Frees what the lane's stack grew by, unless the caller's own frame is in it.
///
/// # Safety
///
/// The caller is a pool's lane.
#[inline(always)]
pub unsafe fn shrink_stack() {
    // SAFETY: the caller's promise; a count that is not negative means that no segment is in use.
    unsafe {
        if !(*context::current()).segments.is_null() && primitive::stack_left() >= 0 {
            segments::free();
        }
    }
}

/// Says that the panic which is about to be caught will go on in the job's caller.
#[inline]
pub fn forward_panic() {
    // SAFETY: the context is this thread's.
    unsafe { (*context::current()).forwards_panic = true };
}

/// Whether [`forward_panic`] was called on a pool's lane since this last was.
#[inline]
pub fn take_forwarded_panic() -> bool {
    // SAFETY: the context is this thread's, and a pool's lane has set the field.
    is_pool_lane() && unsafe { (&raw mut (*context::current()).forwards_panic).replace(false) }
}

/// A number that no other running lane has.
#[inline]
pub fn lane_number() -> u32 {
    // SAFETY: the context is this thread's.
    unsafe { (*context::current()).slot }
}

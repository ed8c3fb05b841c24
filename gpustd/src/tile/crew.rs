//! What the lanes of a block keep in step: their share of its memory, and their barriers.
//!
//! The lanes run the kernel's code together, since nothing in it can tell them apart. Only the closures that get
//! elements differ between lanes. If one panics, its lane leaves, and the others notice before they next use the tensor
//! cores.

use core::cell::Cell;
use core::ops::Deref;

use crate::device::arch::{at_least, exactly};
use crate::device::instruction::instruction;
use crate::device::primitive;
use crate::device::ptx;

/// The most stages of a pipeline. Each has a barrier, and one more serves single loads.
pub const STAGES: u32 = 5;
const BARRIERS: u32 = STAGES + 1;

/// Shared memory begins with the barriers, and then a copy of [`Crew::started`].
const STARTED: usize = 8 * BARRIERS as usize;
/// The pattern of a panel's rows repeats at this many bytes, counted from address zero.
const ALIGN: usize = 1024;

/// The compiler must work out its value everywhere: ptxas runs products one by one if a wait for them lies in a branch.
/// Without room between them, flags are merged into one word, which it cannot follow.
#[derive(Default)]
#[repr(align(4))]
pub struct Flag(Cell<bool>);

impl Deref for Flag {
    type Target = Cell<bool>;

    #[inline(always)]
    fn deref(&self) -> &Cell<bool> {
        &self.0
    }
}

pub struct Crew {
    lanes: u32,
    /// The offsets of the shared memory that is not in use.
    pub free: Cell<u32>,
    end: u32,
    /// For each barrier, the parity of the number of its phases that have been started, and waited for.
    started: Cell<u32>,
    awaited: Cell<u32>,
    /// Whether a closure has had elements since the lanes last met.
    may_be_short: Flag,
    /// Whether a product has started in the background since [`Self::end_earlier_products`].
    pub has_new_product: Flag,
    /// Whether a pipeline has the stages' barriers.
    pub is_fetching: Flag,
    /// Whether the copy engine has a single tile that nobody has waited for.
    pub is_loading: Flag,
}

#[inline(always)]
pub fn shared(offset: u32) -> *mut u8 {
    // SAFETY: only a lane has a `Block`.
    unsafe { primitive::dynamic_shared() }.wrapping_add(offset as usize)
}

/// The 32-bit address of that, on a GPU.
#[inline(always)]
pub fn address(offset: u32) -> u32 {
    // SAFETY: it is in shared memory.
    unsafe { ptx::shared_address(shared(0)) }.wrapping_add(offset)
}

#[inline(always)]
pub fn is_first() -> bool {
    // SAFETY: as for `shared`.
    unsafe { primitive::register(0) == 0 }
}

/// Another block may get this one's shared memory, so no copy into it may outlast the lane that started it.
unsafe extern "C" fn end_copies() {
    // SAFETY: the first lane has made the barriers, and has counted their phases.
    unsafe {
        if at_least::<80>() {
            ptx::commit_copies();
            ptx::wait_for_copies::<0>();
        }
        if at_least::<90>() && is_first() {
            let started: u32 = shared(STARTED as u32).cast::<u32>().read();
            (0..BARRIERS)
                .for_each(|index| ptx::barrier_wait(address(8 * index), !started >> index & 1));
        }
    }
}

impl Crew {
    /// # Safety
    ///
    /// Each of the block's `lanes` calls this once, and nothing else uses its dynamic shared memory, of which it has
    /// at least 1 KiB.
    #[inline(always)]
    pub unsafe fn new(lanes: u32) -> Self {
        const SHARED_BYTES: u32 = 12;

        // SAFETY: the caller's promise. The lanes meet before any waits at a barrier.
        unsafe {
            primitive::at_exit(end_copies);
            if at_least::<90>() && is_first() {
                (0..BARRIERS).for_each(|index| ptx::barrier_init(address(8 * index), 1));
                shared(STARTED as u32).cast::<u32>().write(0);
                ptx::fence_async();
            }
            let first: usize = STARTED + 4;
            let padding: usize = shared(first as u32).addr().wrapping_neg() % ALIGN;
            Self {
                lanes,
                free: Cell::new((first + padding) as u32),
                end: primitive::register(SHARED_BYTES),
                started: Cell::new(0),
                awaited: Cell::new(0),
                may_be_short: Flag::default(),
                has_new_product: Flag::default(),
                is_fetching: Flag::default(),
                is_loading: Flag::default(),
            }
        }
    }

    /// Takes up to `most` pieces of shared memory, and at least one. Returns their offset and number.
    #[inline(always)]
    #[track_caller]
    pub fn reserve(&self, bytes: u32, most: u32) -> (u32, u32) {
        let start: u32 = self.free.get();
        let left: u32 = self.end.saturating_sub(start);
        assert!(
            bytes <= left,
            "these tiles need {bytes} bytes of shared memory, and the block has {left} left; use smaller ones, or `Shape::shared_bytes`"
        );
        let count: u32 = (left / bytes).clamp(1, most);
        self.free.set(start.wrapping_add(count.wrapping_mul(bytes)));
        (start, count)
    }

    /// Comes before `closure` gets elements.
    #[inline(always)]
    pub fn admit<F: Sync>(&self, closure: &F) {
        // SAFETY: the linker removes the call.
        unsafe { primitive::expose(core::ptr::from_ref(closure).cast()) };
        self.may_be_short.set(true);
    }

    /// A barrier. If a lane has panicked, the others leave too.
    #[inline(always)]
    #[cfg_attr(
        not(target_os = "cuda"),
        allow(unused_mut, reason = "the host has no PTX")
    )]
    #[cfg_attr(target_os = "cuda", allow(unused_assignments))]
    pub fn meet(&self) {
        if !self.may_be_short.replace(false) && at_least::<80>() {
            // SAFETY: every lane is here.
            return unsafe { primitive::converge() };
        } else if !at_least::<80>() {
            // SAFETY: this is a lane. Plain arithmetic can do without the others.
            return unsafe { primitive::block_barrier() };
        }
        let mut present: u32 = 0;
        instruction!(true; "{{ .reg .pred here; setp.eq.u32 here, 0, 0; barrier.red.popc.u32 {}, 0, here; }}", out(reg32) present);
        if present != self.lanes {
            // SAFETY: the launch has failed, and nothing needs dropping.
            unsafe { primitive::leave_kernel() }
        }
    }

    /// Comes before the tensor cores' instructions, which need every lane.
    #[inline(always)]
    pub fn muster(&self) {
        if self.may_be_short.get() {
            self.meet();
        }
        self.may_be_short.set(false);
    }

    /// Comes before a single tile is read, or another is started.
    #[inline(always)]
    pub fn end_load(&self) {
        if self.is_loading.replace(false) {
            // SAFETY: the flag is set once the phase has been started.
            unsafe { self.await_phase(STAGES) }
        }
    }

    /// Waits for the products so far.
    #[inline(always)]
    pub fn end_products(&self) {
        // None is under way after a closure, and a lane may be missing.
        if exactly::<90>() && !self.may_be_short.get() {
            // SAFETY: every lane is here.
            unsafe { ptx::wait_for_wgmma::<0>() }
        }
    }

    /// Waits for the products that were under way at the last call.
    #[inline(always)]
    pub fn end_earlier_products(&self) {
        if !self.has_new_product.replace(false) {
            self.end_products();
        } else if exactly::<90>() && !self.may_be_short.get() {
            // SAFETY: as above.
            unsafe { ptx::wait_for_wgmma::<1>() }
        }
    }

    /// Lets products see what this lane has written to shared memory, once the lanes have met.
    #[inline(always)]
    pub fn publish(&self) {
        if at_least::<90>() {
            // SAFETY: it is only a fence.
            unsafe { ptx::fence_async() }
        }
    }

    /// Has the first lane call `copy` with a barrier, which then waits for `bytes` from the copy engine.
    ///
    /// # Safety
    ///
    /// The GPU has one. `copy` starts that many bytes, and the barrier's last phase has been waited for by all.
    #[inline(always)]
    pub unsafe fn start_phase(&self, barrier: u32, bytes: u32, copy: impl FnOnce(u32)) {
        self.started
            .set(self.started.get() ^ 1_u32.wrapping_shl(barrier));
        let barrier: u32 = address(barrier.wrapping_mul(8));
        // SAFETY: the caller's promise.
        unsafe {
            if is_first() {
                shared(STARTED as u32)
                    .cast::<u32>()
                    .write(self.started.get());
                ptx::barrier_arrive(barrier, bytes);
                copy(barrier);
            }
            primitive::warp_barrier();
        }
    }

    /// # Safety
    ///
    /// The phase has been started, and the lanes have met since the block began.
    #[inline(always)]
    pub unsafe fn await_phase(&self, barrier: u32) {
        let awaited: u32 = self.awaited.get();
        self.awaited.set(awaited ^ 1_u32.wrapping_shl(barrier));
        // SAFETY: the caller's promise.
        unsafe {
            ptx::barrier_wait(
                address(barrier.wrapping_mul(8)),
                awaited.wrapping_shr(barrier) & 1,
            );
            primitive::warp_barrier();
        }
    }
}

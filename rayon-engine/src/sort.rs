//! Both of rayon's sorts, as the runtime's merge sort on the pool's lanes.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::{mem, ptr};

use gpustd_libc::kernel::pool::is_pool_lane;
use gpustd_libc::merge::{self, Pass};

use crate::auto::MaybeSync;
use crate::grid::{self, Items};
use crate::outcome::{Payload, catch, resume};
use crate::pool;

/// Below this, rayon's sort on one thread is as fast as the launches.
const FEWEST: usize = 256;

struct Tiles<'a, T, F> {
    pass: Pass<T>,
    is_less: &'a F,
    has_failed: AtomicBool,
    /// The first panic, or null.
    payload: AtomicPtr<Payload>,
}

// SAFETY: `sort` makes one only for items that are `Sync` too.
unsafe impl<T: Send, F: Sync> Sync for Tiles<'_, T, F> {}

/// Returns false, with the items in any order, if rayon should sort them itself. `threads` starts the pool.
pub fn sort<T: Send, F: Fn(&T, &T) -> bool + Sync>(
    items: &mut [T],
    is_less: &F,
    threads: fn() -> usize,
) -> bool {
    // Several lanes' searches look at one item at once.
    if !T::IS_SYNC || size_of::<T>() == 0 || items.len() < FEWEST || is_pool_lane() {
        return false;
    }
    threads();
    let len: usize = items.len();
    let (mut spare, mut taken): (Vec<T>, Vec<usize>) = (Vec::new(), Vec::new());
    if pool::for_kernel(grid::kernel::<Tiles<'_, T, F>>()).is_none()
        || spare.try_reserve_exact(len).is_err()
        || taken.try_reserve_exact(merge::tiles(len)).is_err()
    {
        return false;
    }
    let run = |pass: Pass<T>| {
        let tiles = Tiles {
            pass,
            is_less,
            has_failed: AtomicBool::new(false),
            payload: AtomicPtr::new(ptr::null_mut()),
        };
        // SAFETY: these are the pass's tiles, and a payload was boxed by `fail`.
        unsafe {
            grid::each(&tiles, merge::tiles(len));
            if let Some(payload) = tiles.payload.into_inner().as_mut() {
                resume(*Box::from_raw(payload));
            }
        }
        !tiles.has_failed.into_inner()
    };
    let (items, spare, taken) = (items.as_mut_ptr(), spare.as_mut_ptr(), taken.as_mut_ptr());
    // SAFETY: there is room, and `run` tells of any tile that failed.
    unsafe { merge::sort(items, len, spare, taken, run) }
}

impl<T, F> Tiles<'_, T, F> {
    #[cold]
    #[inline(never)]
    fn fail(&self, payload: Payload) {
        let payload: *mut Payload = Box::into_raw(Box::new(payload));
        if self
            .payload
            .compare_exchange(ptr::null_mut(), payload, Relaxed, Relaxed)
            .is_err()
        {
            // SAFETY: it was not handed over.
            let payload: Box<Payload> = unsafe { Box::from_raw(payload) };
            mem::forget(catch(|| drop(payload)));
        }
    }
}

/// Each tile runs once.
impl<T: Send, F: Fn(&T, &T) -> bool + Sync> Items for Tiles<'_, T, F> {
    #[inline(always)]
    unsafe fn run(&self, number: usize) {
        let pass: Pass<T> = self.pass;
        // SAFETY: the caller's promise.
        match catch(|| unsafe { pass.run_tile(number, self.is_less) }) {
            Ok(true) => {}
            Ok(false) => self.has_failed.store(true, Relaxed),
            Err(payload) => self.fail(payload),
        }
    }
}

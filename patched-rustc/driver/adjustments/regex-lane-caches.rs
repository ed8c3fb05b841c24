/// A regex's scratch memory, kept by each lane that stands in for a rayon thread.
///
/// The pool's few locks would turn nearly every lane away, to build a new cache for each search.
#[cfg(feature = "std")]
mod lanes {
    extern crate gpustd_libc;

    use alloc::boxed::Box;
    use alloc::vec::Vec;
    use core::cell::RefCell;

    /// The cache of the pool with this id, or null while it is in use.
    struct Kept {
        pool: usize,
        cache: *mut (),
        free: unsafe fn(*mut ()),
    }

    impl Drop for Kept {
        fn drop(&mut self) {
            if !self.cache.is_null() {
                // SAFETY: `keep` set both, and a cache borrows nothing.
                unsafe { (self.free)(self.cache) }
            }
        }
    }

    std::thread_local!(static KEPT: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) });

    /// Other values may borrow what does not last as long as the lane.
    #[inline]
    pub(super) fn applies<T>() -> bool {
        core::any::type_name::<T>() == "regex_automata::meta::regex::Cache"
            && self::gpustd_libc::kernel::pool::is_pool_lane()
    }

    /// # Safety
    ///
    /// The pool with this id holds values of this type.
    #[inline]
    pub(super) unsafe fn take<T>(pool: usize) -> Option<Box<T>> {
        let take = |kept: &RefCell<Vec<Kept>>| {
            let mut kept = kept.borrow_mut();
            let found: &mut Kept = kept.iter_mut().find(|kept| kept.pool == pool)?;
            Some(core::mem::replace(&mut found.cache, core::ptr::null_mut()))
        };
        let cache: *mut () = KEPT.try_with(take).ok()??;
        // SAFETY: the caller's promise.
        (!cache.is_null()).then(|| unsafe { Box::from_raw(cache.cast()) })
    }

    #[inline]
    pub(super) fn keep<T>(pool: usize, cache: Box<T>) {
        let new = Kept {
            pool,
            cache: Box::into_raw(cache).cast(),
            // SAFETY: it is called with that pointer.
            free: |cache| drop(unsafe { Box::from_raw(cache.cast::<T>()) }),
        };
        let _ = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            match kept.iter_mut().find(|kept| kept.pool == pool) {
                Some(old) => *old = new,
                None => kept.push(new),
            }
        });
    }
}

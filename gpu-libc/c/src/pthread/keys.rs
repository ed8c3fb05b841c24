//! Values that each thread keeps under a key.

use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::mem::{self, ManuallyDrop};
use core::ptr;

use libc::{c_int, c_void, pthread_key_t};

use crate::errno::{Errno, Result, code};
use crate::storage::{Heap, List, Locked};

type Destructor = unsafe extern "C" fn(*mut c_void);

unsafe extern "C" {
    /// std defines it, so that these destructors and its own share one list.
    fn __cxa_thread_atexit_impl(
        destructor: Destructor,
        argument: *mut c_void,
        library: *mut c_void,
    ) -> c_int;
}

/// By key: `None` once it is deleted. No key is used twice, so a value left under one is never found again.
static KEYS: Locked<List<Option<Option<Destructor>>>> = Locked::new(Vec::new_in(Heap));

type Values = List<(pthread_key_t, *mut c_void)>;

#[thread_local]
static VALUES: UnsafeCell<ManuallyDrop<Values>> =
    UnsafeCell::new(ManuallyDrop::new(Vec::new_in(Heap)));

/// The borrow must end before any of the program's code runs.
unsafe fn values<'a>() -> &'a mut Values {
    &mut *VALUES.get()
}

fn destructor(key: pthread_key_t) -> Result<Option<Destructor>> {
    KEYS.with(|keys| keys.get(key as usize).copied().flatten())
        .ok_or(Errno::EINVAL)
}

unsafe extern "C" fn destroy_values(_: *mut c_void) {
    /// A destructor may set a value again, and POSIX lets us give up after this many rounds.
    const ROUNDS: usize = 4;
    for _ in 0..ROUNDS {
        for index in 0..values().len() {
            let (key, place) = &mut values()[index];
            if let Ok(Some(destroy)) = destructor(*key)
                && !place.is_null()
            {
                destroy(mem::take(place));
            }
        }
    }
    *values() = Vec::new_in(Heap);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_key_create(
    key: *mut pthread_key_t,
    destructor: Option<Destructor>,
) -> c_int {
    code(KEYS.with(|keys| {
        keys.try_reserve(1).map_err(|_| Errno::ENOMEM)?;
        key.write(keys.len() as pthread_key_t);
        keys.push(Some(destructor));
        Ok(())
    }))
}

#[unsafe(no_mangle)]
extern "C" fn pthread_key_delete(key: pthread_key_t) -> c_int {
    code(
        KEYS.with(|keys| keys.get_mut(key as usize).and_then(Option::take))
            .ok_or(Errno::EINVAL),
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_getspecific(key: pthread_key_t) -> *mut c_void {
    values()
        .iter()
        .find(|entry| entry.0 == key)
        .map_or(ptr::null_mut(), |entry| entry.1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_setspecific(key: pthread_key_t, value: *mut c_void) -> c_int {
    if let Some(entry) = values().iter_mut().find(|entry| entry.0 == key) {
        entry.1 = value;
        return 0;
    }
    code(destructor(key).and_then(|_| {
        values().try_reserve(1).map_err(|_| Errno::ENOMEM)?;
        values().push((key, value));
        if values().len() == 1 {
            __cxa_thread_atexit_impl(destroy_values, ptr::null_mut(), ptr::null_mut());
        }
        Ok(())
    }))
}

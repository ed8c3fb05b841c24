//! What a GPU cannot do. These exist so that code which only might call them still links, and each fails as C allows.

use core::cell::Cell;
use core::ptr;

use libc::{c_char, c_int, c_void};

use crate::errno::{Errno, int};
use crate::export::functions;

type Pointer = *const c_void;

fn refuse() -> c_int {
    int(Err(Errno::ENOSYS))
}

#[thread_local]
static HAS_LOADING_FAILED: Cell<bool> = Cell::new(false);

fn fail_to_load() -> Pointer {
    HAS_LOADING_FAILED.set(true);
    ptr::null()
}

functions! {
    fork() -> c_int = refuse();
    vfork() -> c_int = refuse();
    daemon(_stay: c_int, _keep: c_int) -> c_int = refuse();
    execv(_path: Pointer, _args: Pointer) -> c_int = refuse();
    execvp(_name: Pointer, _args: Pointer) -> c_int = refuse();
    execve(_path: Pointer, _args: Pointer, _variables: Pointer) -> c_int = refuse();
    execvpe(_name: Pointer, _args: Pointer, _variables: Pointer) -> c_int = refuse();
    fexecve(_fd: c_int, _args: Pointer, _variables: Pointer) -> c_int = refuse();
    chroot(_path: Pointer) -> c_int = refuse();
    sigaltstack(_new: Pointer, _old: Pointer) -> c_int = refuse();
    signalfd(_fd: c_int, _set: Pointer, _flags: c_int) -> c_int = refuse();
    sched_getcpu() -> c_int = refuse();
    sched_setaffinity(_thread: c_int, _length: usize, _set: Pointer) -> c_int = refuse();

    dlopen(_name: Pointer, _flags: c_int) -> Pointer = fail_to_load();
    dlsym(_library: Pointer, _name: Pointer) -> Pointer = fail_to_load();
    dlclose(_library: Pointer) -> c_int = (fail_to_load(), -1).1;
    dladdr(_address: Pointer, _info: Pointer) -> c_int = 0;
    dl_iterate_phdr(_visit: Pointer, _data: Pointer) -> c_int = 0;
    dlerror() -> *const c_char =
        if HAS_LOADING_FAILED.take() { c"a GPU program cannot load libraries".as_ptr() } else { ptr::null() };

    // A stack has no frames that could be walked: this is `_URC_END_OF_STACK`.
    _Unwind_Backtrace(_visit: Pointer, _data: Pointer) -> c_int = 5;
    _Unwind_GetIP(_frame: Pointer) -> usize = 0;
    _Unwind_GetCFA(_frame: Pointer) -> usize = 0;
    _Unwind_FindEnclosingFunction(_address: Pointer) -> Pointer = ptr::null();
}

//! Starting and joining threads.

use gpustd_libc::thread::{self, JoinHandle};
use libc::{c_char, c_int, c_void, pthread_t};

use crate::errno::{Errno, Result, code, require};
use crate::export::functions;
use crate::malloc::{allocate, free};
use crate::signals::send_self;
use crate::storage::{put, text};

type Routine = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

/// What a `pthread_attr_t` holds.
#[derive(Clone, Copy, Default)]
struct Attributes {
    /// Zero for the launcher's default.
    stack_size: usize,
    detach_state: c_int,
}

unsafe fn start(job: *mut u8) {
    let (routine, argument): (Routine, *mut c_void) = job.cast::<(Routine, *mut c_void)>().read();
    free(job.cast());
    thread::set_result(routine(argument).cast());
}

unsafe fn create(
    id: *mut pthread_t,
    attributes: Attributes,
    routine: Routine,
    argument: *mut c_void,
) -> Result<()> {
    let job: *mut c_void =
        allocate(size_of_val(&(routine, argument)), 8).map_err(|_| Errno::EAGAIN)?;
    job.cast::<(Routine, *mut c_void)>()
        .write((routine, argument));
    let handle: JoinHandle =
        thread::spawn(attributes.stack_size, start, job.cast()).inspect_err(|_| free(job))?;
    id.write(handle.id() as pthread_t);
    if attributes.detach_state == libc::PTHREAD_CREATE_JOINABLE {
        handle.into_id();
    }
    Ok(())
}

/// Only the calling thread can be named or signalled.
fn require_self(id: pthread_t) -> Result<()> {
    require(id as usize == thread::own_id(), Errno::ENOSYS)
}

functions! {
    pthread_create(id: *mut pthread_t, attributes: Option<&Attributes>, routine: Routine, argument: *mut c_void) -> c_int =
        code(create(id, attributes.copied().unwrap_or_default(), routine, argument));
    pthread_join(id: pthread_t, result: *mut *mut u8) -> c_int = code(
        require(id != pthread_self(), Errno::EDEADLK).map(|()| put(result, JoinHandle::from_id(id as usize).join_for_result()))
    );
    pthread_detach(id: pthread_t) -> c_int = code(require(!thread::is_main() || id != pthread_self(), Errno::EINVAL)
        .map(|()| drop(JoinHandle::from_id(id as usize))));
    pthread_self() -> pthread_t = thread::own_id() as pthread_t;
    pthread_equal(a: pthread_t, b: pthread_t) -> c_int = (a == b).into();
    pthread_kill(id: pthread_t, signal: c_int) -> c_int = code(require_self(id).and_then(|()| send_self(signal)));
    pthread_setname_np(id: pthread_t, name: *const c_char) -> c_int = code(
        require(text(name).len() < 16, Errno::ERANGE).and(require_self(id)).map(|()| thread::set_name(text(name)))
    );

    pthread_attr_init(attributes: *mut Attributes) -> c_int = (attributes.write(Attributes::default()), 0).1;
    pthread_attr_destroy(_attributes: *mut Attributes) -> c_int = 0;
    pthread_attr_setstacksize(attributes: &mut Attributes, size: usize) -> c_int =
        code(require(size >= libc::PTHREAD_STACK_MIN, Errno::EINVAL).map(|()| attributes.stack_size = size));
    pthread_attr_getstacksize(attributes: &Attributes, size: *mut usize) -> c_int =
        (size.write(if attributes.stack_size == 0 { thread::default_stack_size() } else { attributes.stack_size }), 0).1;
    pthread_attr_setdetachstate(attributes: &mut Attributes, state: c_int) -> c_int =
        code(require(matches!(state, 0 | 1), Errno::EINVAL).map(|()| attributes.detach_state = state));
}

//! The `libc` crate's functions give what glibc's do.
//@ env: TZ=EST5EDT,M3.2.0,M11.1.0
#![allow(unsafe_op_in_unsafe_fn)]

/// Prints a call and its result, with `errno` if it failed.
macro_rules! show {
    ($call:expr) => {{
        let result = $call;
        let error = std::io::Error::last_os_error()
            .raw_os_error()
            .filter(|_| result as isize == -1);
        println!("{} = {result} {error:?}", stringify!($call));
        result
    }};
}

mod events;
mod files;
mod memory;
mod processes;
mod sockets;
mod texts;
mod threads;

unsafe fn text(start: *const libc::c_char) -> String {
    std::ffi::CStr::from_ptr(start)
        .to_string_lossy()
        .into_owned()
}

fn main() {
    unsafe {
        files::run();
        sockets::run();
        events::run();
        processes::run();
        memory::run();
        texts::run();
        threads::run();
    }
}

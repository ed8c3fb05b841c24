//@ no-native
//@ stdout: all refused
//! What a GPU cannot do fails with its errno.
use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::os::fd::AsRawFd;
use std::{fs, io, ptr};

unsafe extern "C" {
    fn fork() -> c_int;
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlerror() -> *const c_char;
    fn mmap64(
        at: usize,
        length: usize,
        rights: c_int,
        flags: c_int,
        fd: c_int,
        offset: i64,
    ) -> isize;
    fn signal(signal: c_int, handler: extern "C" fn(c_int)) -> isize;
    fn syscall(number: c_long, ...) -> c_long;
    fn ioctl(fd: c_int, command: u64, ...) -> c_int;
    fn setsockopt(fd: c_int, level: c_int, name: c_int, value: *const u8, length: u32) -> c_int;
}

#[track_caller]
fn fails(result: isize, code: i32) {
    assert_eq!(
        (result, io::Error::last_os_error().raw_os_error()),
        (-1, Some(code))
    );
}

fn main() {
    const ENODEV: i32 = 19;
    const EINVAL: i32 = 22;
    const ENOTTY: i32 = 25;
    const ENOSYS: i32 = 38;
    const ENOPROTOOPT: i32 = 92;
    const ENOTSUP: i32 = 95;
    extern "C" fn handler(_: c_int) {}
    let file = fs::File::create_new("file").unwrap();
    let (socket, _) = std::os::unix::net::UnixStream::pair().unwrap();
    unsafe {
        fails(fork() as isize, ENOSYS);
        assert!(dlopen(c"libm.so.6".as_ptr(), 2).is_null());
        assert!(
            CStr::from_ptr(dlerror())
                .to_str()
                .unwrap()
                .contains("cannot load")
        );
        assert!(dlerror().is_null());
        // Shared and writable; a guard page; executable.
        fails(mmap64(0, 4096, 3, 1, file.as_raw_fd(), 0), ENODEV);
        fails(mmap64(0, 4096, 0, 0x22, -1, 0), ENOTSUP);
        fails(mmap64(0, 4096, 5, 0x22, -1, 0), ENOTSUP);
        // SIGSEGV.
        fails(signal(11, handler), EINVAL);
        // ptrace, and the first of the protocol's own numbers.
        fails(syscall(101, 0) as isize, ENOSYS);
        fails(syscall(std::hint::black_box(1000)) as isize, ENOSYS);
        fails(
            ioctl(file.as_raw_fd(), 0x1234, ptr::null::<u8>()) as isize,
            ENOTTY,
        );
        // SO_ATTACH_FILTER, whose value holds a pointer.
        fails(
            setsockopt(socket.as_raw_fd(), 1, 26, [0; 16].as_ptr(), 16) as isize,
            ENOPROTOOPT,
        );
    }
    println!("all refused");
}

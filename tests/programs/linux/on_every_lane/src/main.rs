//@ profile: release
//@ alone
//! Every lane at once makes the C library's calls that can block. On the cpu device there are fewer.
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::ptr::null;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use gpustd::par;

/// Runs `wait` on many lanes, and `release` on some threads, over and over, once they have had time to block.
fn crowd(name: &str, wait: impl Fn() -> bool + Sync, release: impl Fn() + Sync) {
    let lanes = if thread::available_parallelism().unwrap().get() > 64 {
        67_584
    } else {
        200
    };
    let (start, passed) = (Instant::now(), AtomicUsize::new(0));
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..lanes / 4096 + 1 {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(200));
                while !is_over.load(SeqCst) {
                    release();
                    thread::yield_now();
                }
            });
        }
        par::for_each(&vec![0_u8; lanes], |_| {
            _ = passed.fetch_add(wait().into(), SeqCst)
        });
        is_over.store(true, SeqCst);
    });
    println!("{name}: {}", passed.into_inner() == lanes);
    eprintln!("{name}: {:?}", start.elapsed());
}

fn main() {
    let word = AtomicU32::new(0);
    let futex = |operation: i32, value: i32| unsafe {
        libc::syscall(
            libc::SYS_futex,
            word.as_ptr(),
            operation,
            value,
            null::<u8>(),
        )
    };
    let wait = || {
        while word.load(SeqCst) == 0 {
            futex(libc::FUTEX_WAIT, 0);
        }
        true
    };
    crowd("futex", wait, || {
        if word.swap(1, SeqCst) == 0 {
            futex(libc::FUTEX_WAKE, i32::MAX);
        }
    });

    static mut MUTEX: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;
    static mut COUNT: u32 = 0;
    let count = || unsafe {
        libc::pthread_mutex_lock(&raw mut MUTEX);
        let before = COUNT;
        COUNT += 1;
        let is_alone = (&raw const COUNT).read_volatile() == before + 1;
        libc::pthread_mutex_unlock(&raw mut MUTEX) == 0 && is_alone
    };
    crowd("mutex", count, || {});

    let (queue, counter) = unsafe { (libc::epoll_create1(0), libc::eventfd(0, 0)) };
    let mut event = libc::epoll_event {
        events: libc::EPOLLIN as u32,
        u64: 7,
    };
    assert_eq!(
        unsafe { libc::epoll_ctl(queue, libc::EPOLL_CTL_ADD, counter, &mut event) },
        0
    );
    let wait = || {
        let mut seen = libc::epoll_event { events: 0, u64: 0 };
        (
            unsafe { libc::epoll_wait(queue, &mut seen, 1, -1) },
            seen.u64,
        ) == (1, 7)
    };
    crowd("epoll", wait, || {
        _ = unsafe { libc::eventfd_write(counter, 1) }
    });

    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    let receive = || socket.recv_from(&mut [0; 8]).ok() == Some((2, address));
    crowd("recvfrom", receive, || _ = socket.send_to(b"hi", address));

    let scratch = || unsafe {
        let (block, mut status) = (libc::malloc(100), std::mem::zeroed());
        let result = libc::fstat(socket.as_raw_fd(), &mut status);
        libc::free(block);
        !block.is_null() && result == 0 && status.st_mode & libc::S_IFMT == libc::S_IFSOCK
    };
    crowd("fstat", scratch, || {});
}

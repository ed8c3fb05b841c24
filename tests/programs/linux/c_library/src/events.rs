use std::mem::zeroed;
use std::ptr::null_mut;

use libc::*;

pub unsafe fn run() {
    let (queue, counter) = (epoll_create1(EPOLL_CLOEXEC), eventfd(0, EFD_NONBLOCK));
    let timer = timerfd_create(CLOCK_MONOTONIC, 0);
    for (fd, tag) in [
        (counter, u64::MAX - 1),
        (timer, 1 << 40),
        (counter, 0),
        (900, 0),
    ] {
        show!(epoll_ctl(
            queue,
            EPOLL_CTL_ADD,
            fd,
            &mut epoll_event {
                events: (EPOLLIN | EPOLLET) as u32,
                u64: tag
            }
        ));
    }
    let mut events: [epoll_event; 1024] = zeroed();
    let mut wait = |timeout| {
        let count = show!(epoll_wait(queue, events.as_mut_ptr(), 1024, timeout));
        events[..count as usize]
            .iter()
            .for_each(|event| println!("{:?}", (event.events, event.u64)));
    };
    wait(10);
    let writer = std::thread::spawn(move || eventfd_write(counter, 41) + eventfd_write(counter, 1));
    show!(writer.join().unwrap());
    wait(-1);
    let mut total = 0;
    show!(eventfd_read(counter, &mut total));
    println!("{total}");

    let mut setting: itimerspec = zeroed();
    show!(clock_gettime(CLOCK_MONOTONIC, &mut setting.it_value));
    let due = setting.it_value.tv_nsec + 30_000_000;
    setting.it_value.tv_sec += due / 1_000_000_000;
    setting.it_value.tv_nsec = due % 1_000_000_000;
    show!(timerfd_settime(
        timer,
        TFD_TIMER_ABSTIME,
        &setting,
        null_mut()
    ));
    show!(clock_nanosleep(
        CLOCK_MONOTONIC,
        TIMER_ABSTIME,
        &setting.it_value,
        null_mut()
    ));
    wait(-1);
    show!(epoll_wait(queue, null_mut(), 0, 0));

    let mut set: fd_set = zeroed();
    [counter, timer].iter().for_each(|&fd| FD_SET(fd, &mut set));
    show!(select(
        timer.max(counter) + 1,
        &mut set,
        null_mut(),
        null_mut(),
        &mut zeroed()
    ));
    println!("{} {}", FD_ISSET(counter, &set), FD_ISSET(timer, &set));
    show!(nanosleep(
        &timespec {
            tv_sec: 0,
            tv_nsec: -1
        },
        null_mut()
    ));
}

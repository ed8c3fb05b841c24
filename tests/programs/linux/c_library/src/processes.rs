use std::mem::zeroed;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use libc::*;

use crate::text;

pub unsafe fn run() {
    children();
    signals();

    let (mut entry, mut found, mut room): (passwd, _, _) = (zeroed(), null_mut(), [0; 4096]);
    show!(getpwuid_r(0, &mut entry, room.as_mut_ptr(), 3, &mut found));
    show!(getpwnam_r(
        c"no such user".as_ptr(),
        &mut entry,
        room.as_mut_ptr(),
        4096,
        &mut found
    ));
    println!("{}", found.is_null());
    show!(getpwuid_r(
        0,
        &mut entry,
        room.as_mut_ptr(),
        4096,
        &mut found
    ));
    println!(
        "{} {}",
        text(entry.pw_name),
        (*getgrnam((*getgrgid(0)).gr_name)).gr_gid
    );

    show!(
        setenv(c"FROM_C".as_ptr(), c"1".as_ptr(), 0) + setenv(c"FROM_C".as_ptr(), c"2".as_ptr(), 0)
    );
    println!(
        "{:?} {}",
        std::env::var("FROM_C"),
        text(getenv(c"TZ".as_ptr()))
    );
    let mut system: utsname = zeroed();
    show!(uname(&mut system) + sysconf(_SC_CLK_TCK) as i32 + sysconf(_SC_PAGESIZE) as i32);
    show!(sysconf(-5));
    println!(
        "{} {}",
        text(system.sysname.as_ptr()),
        syscall(SYS_gettid) == getpid().into()
    );
    println!(
        "{}",
        syscall(std::hint::black_box(SYS_getpid)) == std::process::id().into()
    );

    let mut date: tm = zeroed();
    localtime_r(&1_720_000_000, &mut date);
    println!(
        "{} {} {} {}",
        date.tm_hour,
        date.tm_yday,
        date.tm_gmtoff,
        text(date.tm_zone)
    );
    date.tm_mday += 40;
    show!(mktime(&mut date) - timegm(&mut date));
}

#[allow(clippy::zombie_processes)]
unsafe fn children() {
    let mut ends = [0; 2];
    pipe2(ends.as_mut_ptr(), O_CLOEXEC);
    dup2(ends[1], 9);
    let pid = Command::new("sh")
        .args(["-c", "echo inherited >&9; exit 7"])
        .spawn()
        .unwrap()
        .id() as pid_t;
    let (mut status, mut bytes) = (0, [0; 16]);
    println!(
        "{} {}",
        waitpid(-1, &mut status, 0) == pid,
        WEXITSTATUS(status)
    );
    show!(read(ends[0], bytes.as_mut_ptr().cast(), 16));
    show!(waitpid(pid, &mut status, 0));

    let pid = Command::new("sleep").arg("30").spawn().unwrap().id() as pid_t;
    show!(waitpid(pid, &mut status, WNOHANG) + kill(pid, SIGTERM));
    println!(
        "{} {}",
        waitpid(pid, &mut status, 0) == pid,
        WTERMSIG(status)
    );
}

unsafe fn signals() {
    static SEEN: AtomicI32 = AtomicI32::new(0);
    unsafe extern "C" fn note(signal: c_int, info: *mut siginfo_t, _: *mut c_void) {
        SEEN.fetch_add(
            signal + c_int::from((*info).si_pid() == getpid()) * 100,
            SeqCst,
        );
    }
    let mut action = sigaction {
        sa_sigaction: note as *const () as usize,
        sa_flags: SA_SIGINFO,
        ..zeroed()
    };
    show!(sigaction(SIGUSR1, &action, null_mut()));
    show!(sigaction(SIGKILL, &action, null_mut()));
    show!(raise(SIGUSR1) + SEEN.swap(0, SeqCst));

    let (mut set, mut taken) = (zeroed(), 0);
    show!(sigemptyset(&mut set) + sigaddset(&mut set, SIGUSR1) + sigaddset(&mut set, SIGUSR2));
    show!(pthread_sigmask(SIG_BLOCK, &set, null_mut()) + raise(SIGUSR1) + SEEN.load(SeqCst));
    show!(pthread_sigmask(SIG_UNBLOCK, &set, null_mut()) + SEEN.swap(0, SeqCst));
    show!(sigprocmask(SIG_BLOCK, &set, null_mut()));
    Command::new("sh")
        .args(["-c", "kill -USR2 $PPID"])
        .status()
        .unwrap();
    show!(sigwait(&set, &mut taken) + taken);
    show!(sigprocmask(SIG_UNBLOCK, &set, null_mut()));
    show!(sigaction(SIGPIPE, null(), &mut action) + action.sa_sigaction as c_int);
}

//! Every call, with Linux's number and arguments on x86-64. Those from [`FIRST_OWN`] up are ours.

use super::kinds::Arg::{self, Cloexec, Fd, In, Int, Out, Text};
use super::kinds::Pace::{Accepts, Polls, Quick, Receives, Sends, Slow, SlowUnless};
use super::kinds::Size::{Behind, Items};
use super::kinds::{Signature, reads, updates, writes};

pub const FIRST_OWN: u64 = 1000;

/// `sendmsg`: the socket, the flags, and the address, data and control messages, each with its length.
pub const SEND_MESSAGE: u64 = 1000;
/// `recvmsg`: as [`SEND_MESSAGE`], and then the message's flags.
pub const RECEIVE_MESSAGE: u64 = 1001;
/// `epoll_wait`: the descriptor, the timeout in nanoseconds or `FOREVER`, the events and their number.
pub const WAIT_FOR_EVENTS: u64 = 1002;
/// `waitid` among the program's children: the kind of id, the options, the id, `siginfo_t` and `rusage`.
pub const WAIT_FOR_CHILD: u64 = 1003;
/// Takes three masks, with bit 0 for signal 1: the signals to change, those of them to forward, and those to ignore.
/// The rest get their default action. Writes the mask of those that were ignored before.
pub const ROUTE_SIGNALS: u64 = 1004;
/// Waits for a forwarded signal, and writes its `siginfo_t`.
pub const NEXT_SIGNAL: u64 = 1005;
pub const SYSCONF: u64 = 1006;
/// Looks up a user, or a group if the first argument is 1: by the name, or by the id if that is null. Writes the
/// entry's fields as a list, with the ids first and in decimal. The list is empty if there is no entry.
pub const ACCOUNT: u64 = 1007;
/// `getaddrinfo`: the host, the service and the first four fields of the hints. Writes the `EAI_*` code, the canonical name
/// and the [`AddressInfo`](super::AddressInfo)s.
pub const ADDRESS_INFO: u64 = 1008;
/// `localtime_r`, or `gmtime_r` if the first argument is 1: the seconds, and a [`Calendar`](super::Calendar).
pub const TO_CALENDAR: u64 = 1009;
/// `mktime`, or `timegm` if the first argument is 1. Writes the seconds, and updates the calendar.
pub const FROM_CALENDAR: u64 = 1010;

const CLOEXEC: Arg = Cloexec(0o2000000);
const LENGTH: Arg = updates(4);
const STAT: Arg = writes(144);
const WNOHANG: u32 = 1;

/// Bytes to read, or room for some, whose length is the argument of this index.
const fn data(length: u8) -> Arg {
    In(Items(length, 1))
}

const fn room(length: u8) -> Arg {
    Out(Items(length, 1))
}

macro_rules! calls {
    ($($number:tt $name:ident $pace:expr => [$($arg:expr),*],)*) => {
        /// In the order of their numbers.
        pub static CALLS: &[(u64, Signature)] = &[
            $(($number, Signature { name: stringify!($name), pace: $pace, args: &[$($arg),*] }),)*
        ];
    };
}

calls! {
    4 stat Quick => [Text, STAT],
    5 fstat Quick => [Fd, STAT],
    6 lstat Quick => [Text, STAT],
    21 access Quick => [Text, Int],
    36 getitimer Quick => [Int, writes(32)],
    37 alarm Quick => [Int],
    38 setitimer Quick => [Int, reads(32), writes(32)],
    39 getpid Quick => [],
    40 sendfile Slow => [Fd, Fd, updates(8), Int],
    42 connect Slow => [Fd, data(2), Int],
    48 shutdown Quick => [Fd, Int],
    49 bind Quick => [Fd, data(2), Int],
    50 listen Quick => [Fd, Int],
    51 getsockname Quick => [Fd, Out(Behind(2)), LENGTH],
    52 getpeername Quick => [Fd, Out(Behind(2)), LENGTH],
    53 socketpair Quick => [Int, CLOEXEC, Int, writes(8)],
    54 setsockopt Quick => [Fd, Int, Int, data(4), Int],
    55 getsockopt Quick => [Fd, Int, Int, Out(Behind(4)), LENGTH],
    62 kill Quick => [Int, Int],
    63 uname Quick => [writes(390)],
    76 truncate Quick => [Text, Int],
    77 ftruncate Quick => [Fd, Int],
    79 getcwd Quick => [room(1), Int],
    80 chdir Quick => [Text],
    81 fchdir Quick => [Fd],
    82 rename Quick => [Text, Text],
    83 mkdir Quick => [Text, Int],
    84 rmdir Quick => [Text],
    86 link Quick => [Text, Text],
    87 unlink Quick => [Text],
    88 symlink Quick => [Text, Text],
    89 readlink Quick => [Text, room(2), Int],
    90 chmod Quick => [Text, Int],
    91 fchmod Quick => [Fd, Int],
    92 chown Quick => [Text, Int, Int],
    93 fchown Quick => [Fd, Int, Int],
    94 lchown Quick => [Text, Int, Int],
    95 umask Quick => [Int],
    96 gettimeofday Quick => [writes(16), writes(8)],
    98 getrusage Quick => [Int, writes(144)],
    99 sysinfo Quick => [writes(112)],
    100 times Quick => [writes(32)],
    102 getuid Quick => [],
    104 getgid Quick => [],
    107 geteuid Quick => [],
    108 getegid Quick => [],
    109 setpgid Quick => [Int, Int],
    110 getppid Quick => [],
    111 getpgrp Quick => [],
    112 setsid Quick => [],
    115 getgroups Quick => [Int, Out(Items(0, 4))],
    118 getresuid Quick => [writes(4), writes(4), writes(4)],
    120 getresgid Quick => [writes(4), writes(4), writes(4)],
    121 getpgid Quick => [Int],
    124 getsid Quick => [Int],
    132 utime Quick => [Text, reads(16)],
    133 mknod Quick => [Text, Int, Int],
    137 statfs Quick => [Text, writes(120)],
    138 fstatfs Quick => [Fd, writes(120)],
    162 sync Slow => [],
    188 setxattr Quick => [Text, Text, data(3), Int, Int],
    189 lsetxattr Quick => [Text, Text, data(3), Int, Int],
    190 fsetxattr Quick => [Fd, Text, data(3), Int, Int],
    191 getxattr Quick => [Text, Text, room(3), Int],
    192 lgetxattr Quick => [Text, Text, room(3), Int],
    193 fgetxattr Quick => [Fd, Text, room(3), Int],
    194 listxattr Quick => [Text, room(2), Int],
    195 llistxattr Quick => [Text, room(2), Int],
    196 flistxattr Quick => [Fd, room(2), Int],
    197 removexattr Quick => [Text, Text],
    198 lremovexattr Quick => [Text, Text],
    199 fremovexattr Quick => [Fd, Text],
    217 getdents64 Quick => [Fd, room(2), Int],
    221 fadvise64 Quick => [Fd, Int, Int, Int],
    228 clock_gettime Quick => [Int, writes(16)],
    229 clock_getres Quick => [Int, writes(16)],
    233 epoll_ctl Quick => [Fd, Int, Fd, reads(12)],
    235 utimes Quick => [Text, reads(32)],
    254 inotify_add_watch Quick => [Fd, Text, Int],
    255 inotify_rm_watch Quick => [Fd, Int],
    258 mkdirat Quick => [Fd, Text, Int],
    259 mknodat Quick => [Fd, Text, Int, Int],
    260 fchownat Quick => [Fd, Text, Int, Int, Int],
    262 newfstatat Quick => [Fd, Text, STAT, Int],
    263 unlinkat Quick => [Fd, Text, Int],
    264 renameat Quick => [Fd, Text, Fd, Text],
    265 linkat Quick => [Fd, Text, Fd, Text, Int],
    266 symlinkat Quick => [Text, Fd, Text],
    267 readlinkat Quick => [Fd, Text, room(3), Int],
    268 fchmodat Quick => [Fd, Text, Int],
    269 faccessat Quick => [Fd, Text, Int],
    275 splice Slow => [Fd, updates(8), Fd, updates(8), Int, Int],
    276 tee Slow => [Fd, Fd, Int, Int],
    280 utimensat Quick => [Fd, Text, reads(32), Int],
    283 timerfd_create Quick => [Int, CLOEXEC],
    285 fallocate Slow => [Fd, Int, Int, Int],
    286 timerfd_settime Quick => [Fd, Int, reads(32), writes(32)],
    287 timerfd_gettime Quick => [Fd, writes(32)],
    288 accept4 Accepts => [Fd, Out(Behind(2)), LENGTH, CLOEXEC],
    290 eventfd2 Quick => [Int, CLOEXEC],
    291 epoll_create1 Quick => [CLOEXEC],
    292 dup3 Slow => [Fd, Int, Int],
    293 pipe2 Quick => [writes(8), CLOEXEC],
    294 inotify_init1 Quick => [CLOEXEC],
    302 prlimit64 Quick => [Int, Int, reads(16), writes(16)],
    306 syncfs Slow => [Fd],
    316 renameat2 Quick => [Fd, Text, Fd, Text, Int],
    319 memfd_create Quick => [Text, Cloexec(1)],
    326 copy_file_range Slow => [Fd, updates(8), Fd, updates(8), Int, Int],
    332 statx Quick => [Fd, Text, Int, Int, writes(256)],
    424 pidfd_send_signal Quick => [Fd, Int, reads(128), Int],
    434 pidfd_open Quick => [Int, Cloexec(0)],
    439 faccessat2 Quick => [Fd, Text, Int, Int],
    452 fchmodat2 Quick => [Fd, Text, Int, Int],
    SEND_MESSAGE sendmsg Sends => [Fd, Int, data(3), Int, data(5), Int, data(7), Int],
    RECEIVE_MESSAGE recvmsg Receives => [Fd, Int, Out(Behind(3)), LENGTH, room(5), Int, Out(Behind(7)), LENGTH, writes(4)],
    WAIT_FOR_EVENTS epoll_wait Polls => [Fd, Int, Out(Items(3, 12)), Int],
    WAIT_FOR_CHILD waitid SlowUnless(WNOHANG) => [Int, Int, Int, writes(128), writes(144)],
    ROUTE_SIGNALS route_signals Quick => [Int, Int, Int, writes(8)],
    NEXT_SIGNAL next_signal Slow => [writes(128)],
    SYSCONF sysconf Quick => [Int],
    ACCOUNT account Slow => [Int, Int, Text, room(4), Int],
    ADDRESS_INFO getaddrinfo Slow => [Text, Text, reads(16), writes(4), writes(256), Out(Items(6, 44)), Int],
    TO_CALENDAR localtime_r Quick => [Int, Int, writes(64)],
    FROM_CALENDAR mktime Quick => [Int, writes(8), updates(64)],
}

pub(super) fn find(number: u64) -> Option<Signature> {
    let index: usize = CALLS.binary_search_by_key(&number, |row| row.0).ok()?;
    CALLS.get(index).map(|row| row.1)
}

#[test]
fn the_calls_are_in_order_and_their_sizes_name_fitting_arguments() {
    assert!(CALLS.is_sorted_by(|a, b| a.0 < b.0));
    for (_, Signature { name, args, .. }) in CALLS {
        assert!(args.len() <= super::MAX_ARGS, "{name}");
        for arg in *args {
            match *arg {
                In(Items(index, _)) | Out(Items(index, _)) => {
                    assert_eq!(args[index as usize], Int, "{name}")
                }
                Out(Behind(index)) => assert_eq!(args[index as usize], LENGTH, "{name}"),
                _ => {}
            }
        }
    }
}

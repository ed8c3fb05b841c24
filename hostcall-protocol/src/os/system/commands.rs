//! `fcntl` and `ioctl`, whose last argument depends on their command.

use super::kinds::Arg::{Fd, Int};
use super::kinds::Pace::{Quick, Slow};
use super::kinds::{Signature, reads, updates, writes};

pub const IOCTL: u64 = 16;
pub const FCNTL: u64 = 72;

macro_rules! commands {
    ($function:ident { $($number:literal $name:ident $pace:ident $arg:expr,)* }) => {
        pub fn $function(command: u32) -> Option<Signature> {
            static ROWS: &[(u32, Signature)] = &[
                $(($number, Signature { name: stringify!($name), pace: $pace, args: &[Fd, Int, $arg] }),)*
            ];
            ROWS.iter().find(|row| row.0 == command).map(|row| row.1)
        }
    };
}

commands!(fcntl {
    0 F_DUPFD Quick Int,
    1 F_GETFD Quick Int,
    2 F_SETFD Quick Int,
    3 F_GETFL Quick Int,
    4 F_SETFL Quick Int,
    5 F_GETLK Quick updates(32),
    6 F_SETLK Quick reads(32),
    7 F_SETLKW Slow reads(32),
    36 F_OFD_GETLK Quick updates(32),
    37 F_OFD_SETLK Quick reads(32),
    38 F_OFD_SETLKW Slow reads(32),
    1030 F_DUPFD_CLOEXEC Quick Int,
    1031 F_SETPIPE_SZ Quick Int,
    1032 F_GETPIPE_SZ Quick Int,
    1033 F_ADD_SEALS Quick Int,
    1034 F_GET_SEALS Quick Int,
});

commands!(ioctl {
    0x5401 TCGETS Quick writes(36),
    0x5402 TCSETS Quick reads(36),
    0x5403 TCSETSW Slow reads(36),
    0x5404 TCSETSF Slow reads(36),
    0x5409 TCSBRK Slow Int,
    0x540a TCXONC Quick Int,
    0x540b TCFLSH Quick Int,
    0x540c TIOCEXCL Quick Int,
    0x540d TIOCNXCL Quick Int,
    0x540f TIOCGPGRP Quick writes(4),
    0x5410 TIOCSPGRP Quick reads(4),
    0x5411 TIOCOUTQ Quick writes(4),
    0x5413 TIOCGWINSZ Quick writes(8),
    0x5414 TIOCSWINSZ Quick reads(8),
    0x541b FIONREAD Quick writes(4),
    0x5421 FIONBIO Quick reads(4),
    0x5429 TIOCGSID Quick writes(4),
    0x8905 SIOCATMARK Quick writes(4),
    0x8910 SIOCGIFNAME Quick updates(40),
    0x8913 SIOCGIFFLAGS Quick updates(40),
    0x8915 SIOCGIFADDR Quick updates(40),
    0x8921 SIOCGIFMTU Quick updates(40),
    0x8933 SIOCGIFINDEX Quick updates(40),
    0x4004_5431 TIOCSPTLCK Quick reads(4),
    0x4004_9409 FICLONE Slow Fd,
    0x402c_542b TCSETS2 Quick reads(44),
    0x402c_542c TCSETSW2 Slow reads(44),
    0x402c_542d TCSETSF2 Slow reads(44),
    0x8004_5430 TIOCGPTN Quick writes(4),
    0x802c_542a TCGETS2 Quick writes(44),
});

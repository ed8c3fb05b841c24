//! Terminals. Linux's own `termios` is the start of C's, whose speeds repeat those in its flags.

use core::fmt::Write;
use core::mem::MaybeUninit;

use gpustd_libc::protocol::Op;
use libc::{SYS_ioctl, c_char, c_int, pid_t, speed_t, termios};

use crate::errno::{Errno, Result, code, int, require};
use crate::files::open_at;
use crate::host::{ask, fetch_all};
use crate::storage::put_text;

unsafe fn get(fd: c_int, settings: *mut termios) -> Result {
    settings.write_bytes(0, 1);
    ask!(SYS_ioctl, fd, libc::TCGETS, settings)?;
    let speed: speed_t = cfgetospeed(&*settings);
    ((*settings).c_ispeed, (*settings).c_ospeed) = (speed, speed);
    Ok(0)
}

fn check_terminal(fd: c_int) -> Result {
    // SAFETY: the pointer is to room for the structure.
    unsafe { get(fd, MaybeUninit::uninit().as_mut_ptr()) }
}

#[unsafe(no_mangle)]
extern "C" fn isatty(fd: c_int) -> c_int {
    int(check_terminal(fd)) + 1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ttyname_r(fd: c_int, name: *mut c_char, length: usize) -> c_int {
    let path = check_terminal(fd).and_then(|_| fetch_all(Op::DescriptorPath, fd as u64, &[]));
    code(path.and_then(|path| put_text(&path, name, length)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tcgetattr(fd: c_int, settings: *mut termios) -> c_int {
    int(get(fd, settings))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tcsetattr(fd: c_int, when: c_int, settings: *const termios) -> c_int {
    let known: Result<()> = require(
        (libc::TCSANOW..=libc::TCSAFLUSH).contains(&when),
        Errno::EINVAL,
    );
    int(known.and_then(|()| ask!(SYS_ioctl, fd, libc::TCSETS + when as u64, settings)))
}

unsafe fn get_id(fd: c_int, command: u64) -> pid_t {
    let mut id: pid_t = 0;
    int(ask!(SYS_ioctl, fd, command, &raw mut id).map(|_| id as usize))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tcgetpgrp(fd: c_int) -> pid_t {
    get_id(fd, libc::TIOCGPGRP)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tcgetsid(fd: c_int) -> pid_t {
    get_id(fd, libc::TIOCGSID)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tcsetpgrp(fd: c_int, group: pid_t) -> c_int {
    int(ask!(SYS_ioctl, fd, libc::TIOCSPGRP, &raw const group))
}

#[unsafe(no_mangle)]
extern "C" fn cfmakeraw(settings: &mut termios) {
    use libc::{
        BRKINT, ECHO, ECHONL, ICANON, ICRNL, IEXTEN, IGNBRK, IGNCR, INLCR, ISIG, ISTRIP, IXON,
        PARMRK,
    };
    settings.c_iflag &= !(IGNBRK | BRKINT | PARMRK | ISTRIP | INLCR | IGNCR | ICRNL | IXON);
    settings.c_oflag &= !libc::OPOST;
    settings.c_lflag &= !(ECHO | ECHONL | ICANON | ISIG | IEXTEN);
    settings.c_cflag = settings.c_cflag & !(libc::CSIZE | libc::PARENB) | libc::CS8;
    (settings.c_cc[libc::VMIN], settings.c_cc[libc::VTIME]) = (1, 0);
}

#[unsafe(no_mangle)]
extern "C" fn cfgetospeed(settings: &termios) -> speed_t {
    settings.c_cflag & libc::CBAUD
}

#[unsafe(no_mangle)]
extern "C" fn cfgetispeed(settings: &termios) -> speed_t {
    cfgetospeed(settings)
}

#[unsafe(no_mangle)]
extern "C" fn cfsetspeed(settings: &mut termios, speed: speed_t) -> c_int {
    int(require(speed & !libc::CBAUD == 0, Errno::EINVAL).map(|()| {
        settings.c_cflag = settings.c_cflag & !libc::CBAUD | speed;
        (settings.c_ispeed, settings.c_ospeed) = (speed, speed);
        0
    }))
}

#[unsafe(no_mangle)]
extern "C" fn cfsetospeed(settings: &mut termios, speed: speed_t) -> c_int {
    cfsetspeed(settings, speed)
}

/// Zero means the speed of output.
#[unsafe(no_mangle)]
extern "C" fn cfsetispeed(settings: &mut termios, speed: speed_t) -> c_int {
    if speed == 0 {
        0
    } else {
        cfsetspeed(settings, speed)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_openpt(flags: c_int) -> c_int {
    int(open_at(libc::AT_FDCWD, c"/dev/ptmx".as_ptr(), flags, 0))
}

/// Linux has set the owner and mode already.
#[unsafe(no_mangle)]
unsafe extern "C" fn grantpt(fd: c_int) -> c_int {
    get_id(fd, libc::TIOCGPTN).min(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unlockpt(fd: c_int) -> c_int {
    let locked: c_int = 0;
    int(ask!(SYS_ioctl, fd, libc::TIOCSPTLCK, &raw const locked))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ptsname_r(fd: c_int, name: *mut c_char, length: usize) -> c_int {
    /// The rest of the caller's buffer.
    struct Rest(*mut c_char, usize);

    impl Write for Rest {
        fn write_str(&mut self, text: &str) -> core::fmt::Result {
            // SAFETY: the buffer has that much room left.
            unsafe { put_text(text.as_bytes(), self.0, self.1) }.map_err(|_| core::fmt::Error)?;
            *self = Rest(self.0.wrapping_add(text.len()), self.1 - text.len());
            Ok(())
        }
    }

    match get_id(fd, libc::TIOCGPTN) {
        -1 => crate::errno::get(),
        number => write!(Rest(name, length), "/dev/pts/{number}").map_or(libc::ERANGE, |()| 0),
    }
}

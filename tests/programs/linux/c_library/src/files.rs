use std::io::Write;
use std::mem::zeroed;
use std::ptr::null_mut;

use libc::*;

use crate::text;

pub unsafe fn run() {
    umask(0o022);
    show!(mkdir(c"dir".as_ptr(), 0o777));
    show!(mkdir(c"dir".as_ptr(), 0o777));
    let dir = open(c"dir".as_ptr(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    let fd = openat64(dir, c"a".as_ptr(), O_RDWR | O_CREAT, 0o666);
    show!(fcntl(dir, F_GETFD) * 10 + fcntl(fd, F_GETFD));
    show!(openat(99, c"a".as_ptr(), O_RDONLY));
    contents(fd);
    names(dir);
    descriptors(fd);
    terminal();
}

unsafe fn contents(fd: c_int) {
    let piece = |bytes: &mut [u8]| iovec {
        iov_base: bytes.as_mut_ptr().cast(),
        iov_len: bytes.len(),
    };
    let (mut first, mut second) = (*b"abc", [b'x'; 9000]);
    show!(writev(
        fd,
        [piece(&mut first), piece(&mut []), piece(&mut second)].as_ptr(),
        3
    ));
    show!(pwrite(fd, b"Z".as_ptr().cast(), 1, 2));
    show!(preadv(
        fd,
        [piece(&mut first), piece(&mut second)].as_ptr(),
        2,
        1
    ));
    println!("{first:?} {:?}", &second[8997..]);
    show!(lseek(fd, -3, SEEK_END));
    show!(lseek(fd, -1, SEEK_SET));
    show!(ftruncate64(fd, 100));
    show!(lseek(fd, 3, SEEK_DATA));
    show!(lseek(fd, 3, SEEK_HOLE));
    show!(lseek(fd, 100, SEEK_DATA));
    let time = timespec {
        tv_sec: 1_000_000,
        tv_nsec: 5000,
    };
    show!(futimens(fd, [time; 2].as_ptr()));
    let (mut status, mut volume): (stat64, statvfs) = zeroed();
    show!(fstat64(fd, &mut status));
    println!(
        "{} {:o} {} {}",
        status.st_size, status.st_mode, status.st_mtime, status.st_mtime_nsec
    );
    show!(fstatvfs(fd, &mut volume));
    println!("{} {}", volume.f_namemax, volume.f_bsize.is_power_of_two());
    let mut lock = flock {
        l_type: F_WRLCK as i16,
        ..zeroed()
    };
    show!(fcntl(fd, F_SETLK, &raw const lock));
    show!(fcntl(fd, F_GETLK, &raw mut lock));
    println!("{}", lock.l_type);
}

unsafe fn names(dir: c_int) {
    show!(symlinkat(c"a".as_ptr(), dir, c"link".as_ptr()));
    show!(linkat(dir, c"a".as_ptr(), AT_FDCWD, c"hard".as_ptr(), 0));
    show!(renameat(AT_FDCWD, c"hard".as_ptr(), dir, c"b".as_ptr()));
    show!(mkfifoat(dir, c"fifo".as_ptr(), 0o600));
    let mut name = [b'#' as c_char; 4096];
    show!(readlinkat(
        dir,
        c"link".as_ptr(),
        name.as_mut_ptr(),
        name.len()
    ));
    println!("{:?}", &name[..2]);
    show!(faccessat(dir, c"absent".as_ptr(), F_OK, 0));
    show!(fchmodat(dir, c"link".as_ptr(), 0o600, AT_SYMLINK_NOFOLLOW));
    show!(unlinkat(AT_FDCWD, c"dir".as_ptr(), AT_REMOVEDIR));
    let real = realpath(c"dir/link".as_ptr(), null_mut());
    println!(
        "{:?}",
        text(real).strip_prefix(&text(getcwd(name.as_mut_ptr(), name.len())))
    );
    free(real.cast());
    println!("{}", getcwd(name.as_mut_ptr(), 2).is_null());
    let mut template = *b"dir/made-XXXXXX\0";
    show!(close(mkstemp(template.as_mut_ptr().cast())));
    show!(remove(template.as_ptr().cast()));

    (0..900).for_each(|index| std::fs::write(format!("dir/entry-{index}"), "").unwrap());
    let listing = fdopendir(dup(dir));
    for _ in 0..2 {
        let entries = std::iter::from_fn(|| readdir64(listing).as_ref());
        let mut all: Vec<_> = entries.map(|entry| text(entry.d_name.as_ptr())).collect();
        all.sort();
        println!("{} {:?}", all.len(), &all[..5]);
        rewinddir(listing);
    }
    show!(closedir(listing));
}

unsafe fn descriptors(fd: c_int) {
    show!(fcntl(fd, F_DUPFD_CLOEXEC, 200));
    show!(dup2(fd, 150));
    show!(fcntl(fd, F_DUPFD, 150));
    show!(dup3(fd, fd, 0));
    show!(fcntl(fd, F_GETFL) & O_ACCMODE);
    show!(close(150) + close(151) + close(200));
    show!(close(150));

    let mut ends = [0; 2];
    show!(pipe2(ends.as_mut_ptr(), O_NONBLOCK | O_CLOEXEC));
    let mut bytes = [0_u8; 64];
    show!(read(ends[0], bytes.as_mut_ptr().cast(), 64));
    let saved = dup(1);
    dup2(ends[1], 1);
    println!("into the pipe");
    std::io::stdout().flush().unwrap();
    dup2(saved, 1);
    let mut waiting: c_int = 0;
    show!(ioctl(ends[0], FIONREAD, &raw mut waiting));
    show!(read(ends[0], bytes.as_mut_ptr().cast(), 64) - waiting as isize);
    println!("{}", text(bytes.as_ptr().cast()));
}

unsafe fn terminal() {
    show!(isatty(1));
    let main = posix_openpt(O_RDWR | O_NOCTTY);
    let mut name = [0; 64];
    show!(grantpt(main) + unlockpt(main) + ptsname_r(main, name.as_mut_ptr(), 64));
    let side = open(name.as_ptr(), O_RDWR | O_NOCTTY);
    let (mut settings, mut size): (termios, winsize) = zeroed();
    show!(isatty(side) + tcgetattr(side, &mut settings));
    println!("{}", settings.c_lflag & ECHO != 0);
    cfmakeraw(&mut settings);
    show!(tcsetattr(side, TCSANOW, &settings) + tcgetattr(side, &mut settings));
    println!("{} {}", settings.c_lflag & ECHO != 0, settings.c_cc[VMIN]);
    show!(ioctl(
        main,
        TIOCSWINSZ,
        &winsize {
            ws_row: 24,
            ws_col: 101,
            ..size
        }
    ));
    show!(ioctl(side, TIOCGWINSZ, &raw mut size));
    println!("{} {}", size.ws_row, size.ws_col);
}

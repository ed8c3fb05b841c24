//! Modes, owners, links, times, positioned I/O and descriptors, through `std::os::unix`.
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, FileTimes, OpenOptions, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{self as unix, DirBuilderExt};
use std::os::unix::prelude::*;
use std::time::{Duration, UNIX_EPOCH};

const O_NOFOLLOW: i32 = 0o400000;

fn main() -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true).mode(0o600);
    let mut file = options.open("file")?;
    println!("{options:?} {:?}", DirBuilder::new().mode(0o700));
    for mode in [0o4755, 0o2644, 0o1777, 0o400, 0o640] {
        file.set_permissions(Permissions::from_mode(mode))?;
        let permissions = fs::metadata("file")?.permissions();
        println!("{permissions:?} {}", permissions.readonly());
    }
    DirBuilder::new()
        .mode(0o700)
        .recursive(true)
        .create("dir/inner")?;
    println!("{:o}", fs::metadata("dir/inner")?.mode());
    fs::set_permissions("dir", Permissions::from_mode(0o1770))?;
    println!(
        "{:?} {:?}",
        fs::metadata("dir")?.permissions(),
        fs::metadata("dir")?.file_type()
    );

    file.write_all(b"0123456789")?;
    file.write_all_at(b"ab", 12)?;
    let mut part = [9; 6];
    file.read_exact_at(&mut part, 8)?;
    println!(
        "{part:?} {} {:?}",
        file.stream_position()?,
        file.read_at(&mut part, u64::MAX)
    );

    unix::symlink("file", "link")?;
    unix::symlink(OsStr::from_bytes(&[0xff; 300]), "dangling")?;
    unix::symlink("loop", "loop")?;
    fs::hard_link("file", "twin")?;
    let (meta, twin) = (file.metadata()?, fs::metadata("twin")?);
    println!(
        "{} {} {}",
        meta.nlink(),
        meta.size(),
        (meta.dev(), meta.ino()) == (twin.dev(), twin.ino())
    );
    println!(
        "{:?} {}",
        fs::read_link("link"),
        fs::read_link("dangling")?.as_os_str().len()
    );
    println!("{:?} {:?}", fs::read_link("file"), fs::canonicalize("loop"));
    println!(
        "{}",
        fs::canonicalize("dir/inner/../../link")? == std::env::current_dir()?.join("file")
    );
    println!(
        "{:?}",
        OpenOptions::new()
            .read(true)
            .custom_flags(O_NOFOLLOW)
            .open("link")
    );
    println!(
        "{:?} {:?}",
        fs::symlink_metadata("link")?.file_type().is_symlink(),
        fs::exists("loop")
    );
    println!("{:?}", unix::chown("file", Some(meta.uid()), None));
    println!(
        "{:?} {:?}",
        unix::fchown(&file, None, Some(meta.gid())),
        unix::lchown("loop", None, None)
    );
    println!("{:?}", unix::chown("loop", None, None));
    let null = fs::metadata("/dev/null")?;
    println!("{} {}", null.file_type().is_char_device(), null.rdev());

    for entry in fs::read_dir("dir")? {
        let entry = entry?;
        fs::rename("dir", "moved")?;
        println!("{entry:?} {}", entry.ino() == entry.metadata()?.ino());
    }

    let time = UNIX_EPOCH + Duration::new(1_000_000_000, 123_456_789);
    file.set_times(FileTimes::new().set_accessed(time).set_modified(time))?;
    file.set_modified(UNIX_EPOCH + Duration::from_secs(5))?;
    let meta = file.metadata()?;
    println!(
        "{} {} {:?}",
        meta.atime(),
        meta.atime_nsec(),
        meta.modified()
    );

    let shown = format!("{file:?}");
    println!("{}", &shown[shown.rfind('/').unwrap()..]);
    let number = file.into_raw_fd();
    // SAFETY: `into_raw_fd` gave the descriptor up.
    let owned = unsafe { OwnedFd::from_raw_fd(number) };
    let mut copy = File::from(owned.try_clone()?);
    drop(owned);
    println!("{}", File::open("file")?.as_raw_fd() == number);
    let mut rest = Vec::new();
    copy.read_to_end(&mut rest)?;
    println!("{rest:?}");
    File::from(io::stdout().as_fd().try_clone_to_owned()?)
        .write_all(b"through a copy of stdout\n")?;
    println!("{}", io::stderr().as_raw_fd());
    Ok(())
}

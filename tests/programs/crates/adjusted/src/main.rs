//! Crates that choose their code by operating system, and here take their code for Linux.
//@ profile: release
//@ env: TZ=EST5EDT,M3.2.0,M11.1.0
use std::io::{Read, Seek, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

use chrono::{Local, TimeZone};
use parking_lot::{Condvar, Mutex, RwLock};
use rand::{RngExt, SeedableRng};

fn random() {
    let sources: [fn(&mut [u8]); 5] = [
        |bytes| getrandom_0_1::getrandom(bytes).unwrap(),
        |bytes| getrandom_0_2::getrandom(bytes).unwrap(),
        |bytes| getrandom_0_3::fill(bytes).unwrap(),
        |bytes| getrandom::fill(bytes).unwrap(),
        |bytes| rand::fill(bytes),
    ];
    for fill in sources {
        let (mut first, mut second) = ([0; 4096], [0; 4096]);
        fill(&mut first);
        fill(&mut second);
        let ones: u32 = first.iter().map(|byte| byte.count_ones()).sum();
        println!("{} {}", first != second, ones.abs_diff(16_384) < 900);
    }
    let mut seeded = rand::rngs::StdRng::seed_from_u64(7);
    println!(
        "{:?} {}",
        seeded.random::<f64>(),
        seeded.random_range(0..1000)
    );
}

fn temporary_files() -> io::Result<()> {
    let mut unnamed = tempfile::tempfile()?;
    let mut text = String::new();
    write!(unnamed, "unnamed")?;
    unnamed.rewind()?;
    unnamed.read_to_string(&mut text)?;

    let folder = tempfile::tempdir()?;
    let mut named = tempfile::NamedTempFile::new_in(&folder)?;
    write!(named, ", named")?;
    named.reopen()?.read_to_string(&mut text)?;
    let mode = named.as_file().metadata()?.permissions().mode();
    println!("{text} {mode:o}");

    let kept = folder.path().join("kept");
    named.persist(&kept)?;
    let refused = tempfile::NamedTempFile::new_in(&folder)?.persist_noclobber(&kept);
    println!(
        "{:?}",
        refused.map(drop).map_err(|error| error.error.kind())
    );
    println!("{} file", fs::read_dir(&folder)?.count());
    drop(folder);
    println!("left behind: {}", kept.exists());
    Ok(())
}

fn walks() -> io::Result<()> {
    fs::create_dir_all("tree/a/deep")?;
    fs::write("tree/a/deep/file", "x")?;
    symlink("a/deep", "tree/short")?;
    symlink("../..", "tree/a/deep/loop")?;
    symlink("nowhere", "tree/broken")?;
    macro_rules! walk {
        ($walkdir:ident) => {
            for follow in [false, true] {
                let walk = $walkdir::WalkDir::new("tree").follow_links(follow);
                for entry in walk.same_file_system(true).sort_by_file_name() {
                    match entry {
                        Ok(entry) => println!("{:?} {}", entry.path(), entry.file_type().is_dir()),
                        Err(error) => println!("{:?} {:?}", error.path(), error.loop_ancestor()),
                    }
                }
            }
        };
    }
    walk!(walkdir_2);
    walk!(walkdir);
    let same = |other: &str| same_file::is_same_file("tree/short", other);
    println!("{} {}", same("tree/a/deep")?, same("tree/a")?);
    Ok(())
}

fn local_time() {
    for seconds in [1_700_000_000, 1_720_000_000] {
        println!("{}", Local.timestamp_opt(seconds, 0).unwrap());
    }
    println!("{:?}", Local.with_ymd_and_hms(2024, 11, 3, 1, 30, 0));
    println!("{:?}", Local.with_ymd_and_hms(2024, 3, 10, 2, 30, 0));
    // The name is the machine's, and the two builds may run on different ones.
    let has_zone = Path::new("/etc/localtime").is_symlink() || Path::new("/etc/timezone").exists();
    println!("{}", iana_time_zone::get_timezone().is_ok() == has_zone);
}

fn locks() {
    const THREADS: u32 = 32;
    let (turn, changed, log) = (Mutex::new(0), Condvar::new(), RwLock::new(Vec::new()));
    thread::scope(|scope| {
        for id in (0..THREADS).rev() {
            let (turn, changed, log) = (&turn, &changed, &log);
            scope.spawn(move || {
                let mut now = turn.lock();
                changed.wait_while(&mut now, |now| *now != id);
                log.write().push(id);
                *now += 1;
                changed.notify_all();
            });
        }
    });
    println!("{:?}", log.read());
    let wait = changed.wait_for(&mut turn.lock(), Duration::from_millis(20));
    println!("timed out: {}", wait.timed_out());
    let parallelism = thread::available_parallelism().unwrap().get();
    println!("{}", num_cpus::get() >= parallelism);
    if std::env::consts::ARCH == "nvptx64" {
        assert_eq!(
            [num_cpus::get(), num_cpus::get_physical()],
            [parallelism; 2]
        );
    }
}

fn main() -> io::Result<()> {
    random();
    temporary_files()?;
    walks()?;
    local_time();
    locks();
    Ok(())
}

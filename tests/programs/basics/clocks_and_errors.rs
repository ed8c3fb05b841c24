//! The range of both clocks, hash seeds, and the kind and text of every error code.
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, IsTerminal};
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

fn main() {
    let before = UNIX_EPOCH - Duration::new(1, 250);
    println!("{before:?} {:?}", before.duration_since(UNIX_EPOCH));
    println!("{:?}", UNIX_EPOCH.duration_since(before));
    for seconds in [i64::MAX as u64, 1 << 63, (1 << 63) + 1] {
        let span = Duration::from_secs(seconds);
        println!(
            "{:?} {:?}",
            UNIX_EPOCH.checked_add(span),
            UNIX_EPOCH.checked_sub(span)
        );
    }
    println!(
        "{}",
        SystemTime::now() > UNIX_EPOCH + Duration::from_secs(1_700_000_000)
    );

    let now = Instant::now();
    let century = Duration::from_secs(100 * 365 * 86_400);
    println!(
        "{:?} {:?}",
        now - (now - century),
        now.checked_add(Duration::MAX)
    );
    println!("{:?}", now.checked_duration_since(now + century));

    let hash = || RandomState::new().hash_one(1);
    let hashes: HashSet<_> = (0..20)
        .flat_map(|_| [hash(), thread::spawn(hash).join().unwrap()])
        .collect();
    println!("{} different seeds", hashes.len());

    for code in (-1..136).chain([4096, i32::MAX]) {
        println!("{:?}", io::Error::from_raw_os_error(code));
    }
    std::fs::File::open("absent").unwrap_err();
    println!("{}", io::Error::last_os_error());
    println!("{}", io::stdout().is_terminal());
}

//@ env: FIRST=one=1
//! Changes to the environment, values of any length, and the directories that it names.
use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::panic;
use std::process::Command;

fn set(name: &str, value: impl AsRef<OsStr>) {
    // SAFETY: this program has one thread.
    unsafe { env::set_var(name, value) }
}

fn remove(name: &str) {
    // SAFETY: this program has one thread.
    unsafe { env::remove_var(name) }
}

fn main() {
    println!("{:?}", env::vars_os().find(|(name, _)| name == "FIRST"));
    for length in [0, 255, 256, 257, 20_000, 100_000] {
        set("LONG", "v".repeat(length));
        let listed = env::vars_os().find(|(name, _)| name == "LONG").unwrap();
        println!("{} {}", env::var("LONG").unwrap().len(), listed.1.len());
    }
    remove("LONG");
    set("RAW", OsStr::from_bytes(b"\xff\xfe"));
    for name in ["LONG", "RAW", "", "A\0B"] {
        println!("{name:?}: {:?}", env::var(name));
    }

    set("SECOND", "two");
    remove("FIRST");
    let child = Command::new("sh")
        .args(["-c", "echo ${FIRST-unset} $SECOND"])
        .output();
    println!("{child:?}");

    panic::set_hook(Box::new(|info| {
        println!("{}", info.payload_as_str().unwrap())
    }));
    for (name, value) in [("", "v"), ("A=B", "v"), ("A\0", "v"), ("A", "v\0")] {
        println!("{}", panic::catch_unwind(|| set(name, value)).is_err());
    }

    remove("TMPDIR");
    println!("{:?}", env::temp_dir());
    set("TMPDIR", "/scratch");
    set("HOME", "/home/someone");
    println!("{:?} {:?}", env::temp_dir(), env::home_dir());
    remove("HOME");
    println!("{:?}", env::home_dir());

    println!("{:?}", env::split_paths("/a::b c:").collect::<Vec<_>>());
    println!("{:?}", env::join_paths(["/a", "", "b"]));
    println!("{}", env::join_paths(["a:b"]).unwrap_err());
    println!("{}", env::current_exe().unwrap().is_absolute());
}

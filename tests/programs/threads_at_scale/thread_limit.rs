//! Past the limit `spawn` returns `WouldBlock`, and it works again once threads have ended.
//@ no-native
//@ run-flags: --max-threads 16
//@ stdout: refused twice

use std::io::ErrorKind;
use std::sync::RwLock;
use std::thread;

static GATE: RwLock<()> = RwLock::new(());

/// Spawns threads until one is refused, and says how many were not.
fn fill() -> usize {
    let closed = GATE.write().unwrap();
    let mut alive = Vec::new();
    let error = loop {
        assert!(alive.len() <= 16, "the limit was ignored");
        match thread::Builder::new().spawn(|| drop(GATE.read())) {
            Ok(handle) => alive.push(handle),
            Err(error) => break error,
        }
    };
    assert_eq!(error.kind(), ErrorKind::WouldBlock);
    drop(closed);
    alive
        .into_iter()
        .map(|handle| handle.join().unwrap())
        .count()
}

fn main() {
    let first = fill();
    assert!(first >= 15, "only {first} threads fitted beside main");
    assert_eq!(fill(), first);
    println!("refused twice");
}

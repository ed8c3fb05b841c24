//! Lanes that wait, however many, leave the means to go on to the one that they wait for.
//@ no-native
//@ profile: release
//@[cuda] args: 100000
//@[cpu] args: 3000
//@ stdout: all went on
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use gpustd::par;

/// A block this large has more lanes than ports on the cpu device too.
const BLOCK: usize = 1024;

fn file_lock(count: usize) {
    let blocks = count.div_ceil(40_000);
    par::launch(blocks as u32, BLOCK as u32, |lane| {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open("log")
            .unwrap();
        file.lock().unwrap();
        write!(file, "{}", lane.index() % 10).unwrap();
        file.write_all(b"\n").unwrap();
    })
    .unwrap();
    let log = fs::read_to_string("log").unwrap();
    assert_eq!(
        log.lines().filter(|line| line.len() == 1).count(),
        blocks * BLOCK
    );
}

/// The host cannot turn away a read that has a timeout.
fn timed_reads(_: usize) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let writer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (reader, _) = listener.accept().unwrap();
    reader
        .set_read_timeout(Some(Duration::from_secs(40)))
        .unwrap();
    let sum = AtomicUsize::new(0);
    par::launch(1, BLOCK as u32, |lane| {
        if lane.index() == 0 {
            thread::sleep(Duration::from_millis(300));
            (&writer).write_all(&[7; BLOCK - 1]).unwrap();
        } else {
            let mut byte = [0];
            (&reader).read_exact(&mut byte).unwrap();
            sum.fetch_add(byte[0].into(), Relaxed);
        }
    })
    .unwrap();
    assert_eq!(sum.into_inner(), 7 * (BLOCK - 1));
}

fn copies_of_files(count: usize) {
    fs::write("original", "x").unwrap();
    let bytes = par::reduce(
        0..count / 2,
        |_| {
            let (mut one, mut other) = (
                File::open("original").unwrap(),
                File::open("original").unwrap(),
            );
            one.read(&mut [0; 4]).unwrap() + other.read(&mut [0; 4]).unwrap()
        },
        |a, b| a + b,
    );
    assert_eq!(bytes, Some(count));
}

fn bounded_channels(count: usize) {
    for (capacity, count) in [(64, count), (0, count / 20)] {
        let (sender, receiver) = mpsc::sync_channel(capacity);
        let reader = thread::spawn(move || receiver.iter().sum::<usize>());
        par::for_each(0..count, |item| sender.send(item).unwrap());
        drop(sender);
        assert_eq!(reader.join().unwrap(), count * (count - 1) / 2);
    }
}

fn abandoned_channel(count: usize) {
    let (sender, receiver) = mpsc::sync_channel(1);
    let reader = thread::spawn(move || {
        let taken = receiver.iter().take(10).count();
        thread::sleep(Duration::from_millis(200));
        taken
    });
    let sent = par::reduce(
        0..count,
        |item| usize::from(sender.send(item).is_ok()),
        |a, b| a + b,
    );
    assert_eq!((reader.join().unwrap(), sent), (10, Some(11)));
}

/// How many of `count` launches from lanes ran. The others must be refused whole.
fn launch_from_lanes(count: usize, block: usize) -> usize {
    let (launches, digits) = (AtomicUsize::new(0), AtomicUsize::new(0));
    par::for_each(0..count, |_| {
        let body = |lane: gpustd::device::Lane| {
            digits.fetch_add((lane.index() % 10).to_string().len(), Relaxed);
        };
        match par::launch(1, block as u32, body) {
            Ok(()) => _ = launches.fetch_add(1, Relaxed),
            Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
        }
    });
    assert_eq!(digits.into_inner(), launches.load(Relaxed) * block);
    launches.into_inner()
}

fn nested_launches(count: usize) {
    assert_eq!(launch_from_lanes(count / 50, 32), count / 50);
    // On a GPU, no block of this size fits beside so many lanes.
    if count > 50_000 {
        eprintln!(
            "{} large blocks found room",
            launch_from_lanes(count, BLOCK)
        );
        assert_eq!(launch_from_lanes(2, BLOCK), 2);
    }
}

fn main() {
    let count: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let parts: [(&str, fn(usize)); 6] = [
        ("file_lock", file_lock),
        ("timed_reads", timed_reads),
        ("copies_of_files", copies_of_files),
        ("bounded_channels", bounded_channels),
        ("abandoned_channel", abandoned_channel),
        ("nested_launches", nested_launches),
    ];
    for (name, part) in parts {
        let start = Instant::now();
        part(count);
        eprintln!("{name}: {:?}", start.elapsed());
    }
    println!("all went on");
}

//! `par` gives the same results on lanes as on the host's cores, and its panics reach the caller.
//@[cuda] stderr: (block
//@ stderr: index out of bounds: the len is 5000 but the index is 5000
use std::collections::HashMap;
use std::hint::black_box;
use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::{fs, thread};

use gpustd::par;

fn message(work: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(work)).unwrap_err();
    payload.downcast::<String>().map_or_else(
        |other| format!("{:?}", other.downcast::<u32>()),
        |text| *text,
    )
}

fn sum_to(count: u64) -> Option<u64> {
    par::reduce(0..count, |n| n, |a, b| a + b)
}

fn shapes() {
    for count in [0, 1, 2, 33, 1000, 700_001] {
        let mut bytes = vec![1_u8; count];
        par::for_each_mut(&mut bytes, |index, byte| *byte += index as u8 % 7);
        let rows = par::map(par::chunks(&bytes, 999), |row| {
            row.iter().map(|&byte| u32::from(byte)).sum::<u32>()
        });
        let floats = par::reduce(&bytes, |&byte| 1.0 / f32::from(byte), |a, b| a + b);
        println!(
            "{count}: {:?} {} {:?} {floats:?}",
            sum_to(count as u64),
            rows.iter().sum::<u32>(),
            rows.last()
        );
    }
    let mut on_stack = [0_i32; 10];
    par::for_each_mut(par::chunks_mut(&mut on_stack, 4), |index, chunk| {
        chunk.fill(index as i32 - 1)
    });
    println!(
        "{on_stack:?} {:?}",
        par::map(i8::MIN..=i8::MAX, |n| n)
            .iter()
            .map(|&n| i32::from(n))
            .sum::<i32>()
    );
    println!(
        "{:?}",
        par::reduce(0..200, |n: i32| n.to_string(), |a, b| a + &b)
    );
}

fn std_on_lanes() {
    let counts = Mutex::new(HashMap::new());
    par::for_each(0..2000, |n: u32| {
        *counts
            .lock()
            .unwrap()
            .entry(format!("k{}", n % 3))
            .or_insert(0) += 1
    });
    println!("{}", counts.lock().unwrap()["k1"]);
    let texts = par::map(0..300, |n: u32| {
        let (name, mut text) = (format!("{n}.txt"), String::new());
        write!(
            fs::File::create(&name).unwrap(),
            "{}",
            thread::spawn(move || n * n).join().unwrap()
        )
        .unwrap();
        fs::File::open(name)
            .unwrap()
            .read_to_string(&mut text)
            .unwrap();
        text
    });
    println!("{}", texts[299]);
}

fn panics() {
    let (data, dropped) = (black_box(vec![1_u32; 5000]), AtomicUsize::new(0));
    println!(
        "{}",
        message(|| drop(par::map(0..5001, |index| data[index])))
    );
    println!(
        "{}",
        message(|| par::for_each(0..5000, |index| assert_ne!(
            index + data[0],
            78,
            "at {index}"
        )))
    );
    println!(
        "{}",
        message(|| par::for_each(0..5000, |index| if index == 4000 {
            std::panic::panic_any(7_u32)
        }))
    );
    struct Guard<'a>(&'a AtomicUsize);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.0.fetch_add(usize::from(thread::panicking()), Relaxed);
        }
    }
    let guarded = |index: usize| {
        let _guard = Guard(&dropped);
        assert!(index != 9, "nine is {index}");
    };
    println!(
        "{} {dropped:?} {} {:?}",
        message(|| par::for_each(0..100, guarded)),
        thread::panicking(),
        sum_to(1000)
    );
}

fn progress() {
    println!(
        "{:?}",
        par::reduce(0..300, |n| sum_to(n).unwrap_or(0), |a, b| a + b)
    );
    let (crowd, total) = (
        if cfg!(target_os = "cuda") { 4000 } else { 100 },
        AtomicUsize::new(0),
    );
    let gate = Barrier::new(crowd + 1);
    thread::scope(|scope| {
        let callers: Vec<_> = (0..12).map(|_| scope.spawn(|| sum_to(20_000))).collect();
        println!(
            "{:?}",
            callers
                .into_iter()
                .map(|caller| caller.join().unwrap())
                .sum::<Option<u64>>()
        );
        (0..crowd).for_each(|_| drop(scope.spawn(|| gate.wait())));
        par::for_each(0..100_000, |n: usize| _ = total.fetch_add(n % 3, Relaxed));
        gate.wait();
    });
    println!("{total:?}");
}

fn main() {
    shapes();
    std_on_lanes();
    panics();
    progress();
}

//! Threads that start one at a time, after idle workers have left, and all stay: on a GPU each holds a
//! grid, and there are more of them than hardware queues. Bulk copies and files still work beside them.
//@ profile: release
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

fn main() {
    let data: Vec<u8> = (0..4096_u32)
        .map(|n| (n % 251) as u8)
        .collect::<Vec<u8>>()
        .repeat(512);
    let mut threads = Vec::new();
    for number in 0..40_usize {
        let ((to_thread, orders), (started, is_running)) =
            (mpsc::channel::<usize>(), mpsc::channel());
        let thread = thread::spawn(move || {
            started.send(()).unwrap();
            orders.recv().unwrap() + number
        });
        is_running.recv().unwrap();
        threads.push((to_thread, thread));
        fs::write("data", data.clone()).unwrap();
        assert_eq!(
            fs::read("data").unwrap()[number * 50_000..][..300],
            data[number * 50_000..][..300]
        );
        thread::sleep(Duration::from_millis(30));
    }
    let results = threads.into_iter().map(|(to_thread, thread)| {
        to_thread.send(100).unwrap();
        thread.join().unwrap()
    });
    println!("{}", results.sum::<usize>());
}

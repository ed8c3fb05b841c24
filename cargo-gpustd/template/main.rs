use std::thread;

fn main() {
    let worker = thread::spawn(|| (1..=100).sum::<u32>());
    let sum = worker.join().unwrap();
    println!("Hello from {}! The sum is {sum}.", std::env::consts::ARCH);
}

//! The source of `format-1.gpu`, which gpustd 0.1.0 built with `gpustd-rustc -O --edition 2024`.

static WORDS: [&str; 2] = ["format", "one"];

fn main() {
    let worker = std::thread::spawn(|| std::hint::black_box(&WORDS).join(" "));
    println!("{}", worker.join().unwrap());
}

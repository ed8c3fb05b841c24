//! A prompt reaches the user before the program waits for the answer.
//@ step: await Your name?
//@ step: send Ada
//@ step: await Your age?
//@ step: send 36
//@ stdout: Ada is 36
//@ within: 2s

use std::io::{self, Write};

fn ask(question: &str) -> String {
    print!("{question} ");
    io::stdout().flush().unwrap();
    io::stdin().lines().next().unwrap().unwrap()
}

fn main() {
    let (name, age) = (ask("Your name?"), ask("Your age?"));
    println!("{name} is {age}");
}

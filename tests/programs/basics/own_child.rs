//@ env: GPUSTD_HEAP_SIZE=1G
//! A program starts itself, and so an image starts an image.

use std::io::{self, Write};
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::{env, fs};

fn main() {
    let args: Vec<String> = env::args().skip(1).collect();
    if !args.is_empty() {
        let input = io::read_to_string(io::stdin()).unwrap();
        println!("{args:?} {input:?} {:?}", env::var("GIFT"));
        process::exit(7);
    }

    let own = env::current_exe().unwrap();
    let mut child = Command::new(&own)
        .args(["--device", "", "two words"])
        .env("GIFT", "given")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"input").unwrap();
    println!("{:?}", child.wait_with_output().unwrap());

    fs::create_dir("folder").unwrap();
    fs::copy(&own, "folder/copy").unwrap();
    let mut relative = Command::new(Path::new("./copy"));
    println!("{:?}", relative.current_dir("folder").arg("--").output());

    fs::write("folder/text", "no program").unwrap();
    for name in ["folder/text", "folder/none", "./folder"] {
        println!("{:?}", Command::new(name).status().map_err(|it| it.kind()));
    }
}

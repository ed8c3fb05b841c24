//! One large `write` is not torn by those of other threads, and a socket takes all of it.
//@ stdout: appended: 0 of 24 torn
//@ stdout: shared: 0 of 24 torn

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

const RECORD: usize = 2 << 20;

fn write_records(mut file: &File, letter: u8) {
    let record: Vec<u8> = vec![letter; RECORD];
    for _ in 0..6 {
        assert_eq!(file.write(&record).unwrap(), RECORD);
    }
}

fn report(name: &str) {
    let bytes: Vec<u8> = fs::read(name).unwrap();
    let is_torn = |record: &&[u8]| record.iter().step_by(4096).any(|&byte| byte != record[0]);
    let torn: usize = bytes.chunks(RECORD).filter(is_torn).count();
    println!("{name}: {torn} of {} torn", bytes.len() / RECORD);
}

fn main() {
    let append = || File::options().append(true).create(true).open("appended");
    let shared: &File = &File::create("shared").unwrap();
    thread::scope(|scope| {
        for letter in *b"abcd" {
            scope.spawn(move || {
                write_records(&append().unwrap(), letter);
                write_records(shared, letter);
            });
        }
    });
    report("appended");
    report("shared");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut sender: TcpStream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (mut receiver, _) = listener.accept().unwrap();
    let reader = thread::spawn(move || io::copy(&mut receiver, &mut io::sink()).unwrap());
    println!("sent {:?}", sender.write(&vec![0; 3 << 20]));
    drop(sender);
    println!("received {}", reader.join().unwrap());
}

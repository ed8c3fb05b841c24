//! Lanes write to sockets. The loop of `write_all` has several ways out, and merges pointers to nothing.
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

fn main() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let connect = |_| {
        (
            TcpStream::connect(address).unwrap(),
            listener.accept().unwrap().0,
        )
    };
    let (writers, readers): (Vec<TcpStream>, Vec<TcpStream>) = (0..40).map(connect).unzip();
    gpustd::par::for_each(&writers, |mut writer| {
        writer.write_all(b"from a lane").unwrap()
    });
    drop(writers);
    for mut reader in readers {
        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        println!("{text}");
    }
}

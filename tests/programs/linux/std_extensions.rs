//! `os::unix::{net, thread}` and `os::linux`, in a program that sees Linux.
use std::io::{self, Read, Write};
use std::os::linux::fs::MetadataExt;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};
use std::os::unix::thread::{JoinHandleExt, RawPthread};
use std::time::Duration;
use std::{fs, process, ptr, thread};

unsafe extern "C" {
    safe fn pthread_self() -> RawPthread;
    fn pthread_join(thread: RawPthread, result: *mut *mut u8) -> i32;
}

fn main() -> io::Result<()> {
    println!(
        "{}",
        cfg!(all(unix, target_os = "linux", target_family = "unix"))
    );

    let listener = UnixListener::bind("socket")?;
    let client = thread::spawn(|| {
        let mut stream = UnixStream::connect("socket")?;
        stream.write_all(&[7; 300_000])?;
        stream.peer_addr()
    });
    let (mut stream, peer) = listener.accept()?;
    println!("{} {peer:?}", stream.read_to_end(&mut Vec::new())?);
    println!(
        "{:?} {:o}",
        client.join().unwrap()?,
        fs::metadata("socket")?.st_mode() >> 12
    );
    println!("{:?}", UnixListener::bind("socket").map(drop));
    println!("{:?}", UnixStream::connect("absent").map(drop));

    let address = SocketAddr::from_abstract_name(format!("gpustd-test-{}", process::id()))?;
    let (receiver, sender) = (
        UnixDatagram::bind_addr(&address)?,
        UnixDatagram::bind("sender")?,
    );
    sender.send_to_addr(b"a datagram", &address)?;
    let mut short = [0; 4];
    println!("{:?} {short:?}", receiver.recv_from(&mut short)?);
    receiver.set_read_timeout(Some(Duration::from_millis(20)))?;
    println!(
        "{:?}",
        receiver.recv(&mut short).map_err(|error| error.kind())
    );

    let (mut near, far) = UnixStream::pair()?;
    drop(far);
    println!("{:?}", near.write(b"lost").map_err(|error| error.kind()));

    let handle = thread::spawn(|| pthread_self());
    println!("{}", handle.as_pthread_t() == handle.join().unwrap());
    let id = thread::spawn(|| println!("joined from C")).into_pthread_t();
    println!("{}", unsafe { pthread_join(id, ptr::null_mut()) });
    Ok(())
}

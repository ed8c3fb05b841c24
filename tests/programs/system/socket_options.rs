//! Timeouts, non-blocking sockets, options, peeking and look-up, all on the loopback interface.
use std::io::{self, IoSlice, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use std::os::fd::OwnedFd;
use std::thread;
use std::time::Duration;

const BRIEF: Duration = Duration::from_millis(20);

fn tcp() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    println!("{:?}", TcpListener::bind(address));
    listener.set_nonblocking(true)?;
    println!("{:?}", listener.accept());
    listener.set_nonblocking(false)?;

    let mut client = TcpStream::connect_timeout(&address, Duration::from_secs(10))?;
    let (server, peer) = listener.accept()?;
    let mut server = TcpStream::from(OwnedFd::from(server));
    println!(
        "{} {}",
        peer == client.local_addr()?,
        client.peer_addr()? == address
    );

    println!("{:?}", client.set_read_timeout(Some(Duration::ZERO)));
    client.set_read_timeout(Some(BRIEF))?;
    client.set_write_timeout(Some(Duration::from_secs(7)))?;
    println!("{:?} {:?}", client.read_timeout(), client.write_timeout());
    println!("{:?}", client.read(&mut [0; 4]));
    client.set_read_timeout(None)?;
    client.set_nodelay(true)?;
    client.set_ttl(17)?;
    println!(
        "{:?} {:?} {:?}",
        client.nodelay(),
        client.ttl(),
        client.set_ttl(1000)
    );
    println!("{:?} {:?}", client.read_timeout(), client.take_error());

    println!(
        "{:?}",
        server.write_vectored(&[IoSlice::new(b"ab"), IoSlice::new(b"cd")])
    );
    let mut bytes = [0; 4];
    println!("{:?} {bytes:?}", client.peek(&mut bytes[..3]));
    println!("{:?} {bytes:?}", client.try_clone()?.read(&mut bytes));

    let sent: Vec<u8> = (0..3_000_000_u32)
        .map(|index| (index % 251) as u8)
        .collect();
    let mut received = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            server.write_all(&sent).unwrap();
            server.shutdown(Shutdown::Write).unwrap();
        });
        client.read_to_end(&mut received)
    })?;
    println!("{} {:?}", received == sent, server.write(b"late"));
    println!("{:?}", TcpStream::connect_timeout(&address, Duration::ZERO));
    Ok(())
}

fn udp() -> io::Result<()> {
    let (from, to) = (
        UdpSocket::bind("127.0.0.1:0")?,
        UdpSocket::bind("127.0.0.1:0")?,
    );
    println!("{:?} {:?}", from.peer_addr(), from.send(b"nowhere"));
    println!("{:?}", from.send_to(&vec![0; 200_000], to.local_addr()?));
    for datagram in [&b"longer than the buffer"[..], b"", &[7; 60_000]] {
        from.send_to(datagram, to.local_addr()?)?;
        let mut buffer = [0; 6];
        let (peeked, _) = to.peek_from(&mut vec![0; 100_000])?;
        let (length, sender) = to.recv_from(&mut buffer)?;
        println!(
            "{peeked} {:?} {}",
            &buffer[..length],
            sender == from.local_addr()?
        );
    }
    to.set_nonblocking(true)?;
    println!("{:?}", to.recv_from(&mut [0; 1]));
    to.set_broadcast(true)?;
    to.set_multicast_ttl_v4(3)?;
    to.set_multicast_loop_v4(false)?;
    println!(
        "{:?} {:?} {:?}",
        to.broadcast(),
        to.multicast_ttl_v4(),
        to.multicast_loop_v4()
    );
    Ok(())
}

fn main() -> io::Result<()> {
    tcp()?;
    udp()?;
    // Not every machine has IPv6; the error must then match.
    let six = UdpSocket::bind("[::1]:0").and_then(|socket| {
        socket.send_to(b"six", socket.local_addr()?)?;
        socket
            .recv_from(&mut [0; 8])
            .map(|(length, sender)| (length, sender.ip()))
    });
    println!("{six:?}");
    // No query can carry the second name, so none is sent.
    for name in ["localhost:80", "a..b:80", "a\0b:80", "no port"] {
        println!("{:?}", name.to_socket_addrs().map(Vec::from_iter));
    }
    Ok(())
}

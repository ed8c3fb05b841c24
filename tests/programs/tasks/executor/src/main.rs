//! Tasks, timers, files and sockets behave as they do natively, and their waits overlap.
//@ profile: release
//@ stdout: all done
use std::collections::HashSet;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::pin::pin;
use std::sync::{Arc, Barrier, Mutex};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{future, mem, panic, thread};

use gpustd::task::{self, File, TcpListener, TcpStream, UdpSocket};

const MILLISECOND: Duration = Duration::from_millis(1);

async fn tasks() {
    let handles: Vec<_> = (0..500_u64)
        .map(|number| {
            task::spawn(async move {
                task::yield_now().await;
                task::spawn(async move { number * number }).await
            })
        })
        .collect();
    let mut sum = 0;
    for handle in handles {
        sum += handle.await;
    }
    println!("squares {sum}");

    // Each blocks its thread until the others run.
    let count = thread::available_parallelism().unwrap().get().min(8);
    let barrier = Arc::new(Barrier::new(count));
    let meet = |barrier: Arc<Barrier>| async move { (barrier.wait(), thread::current().id()).1 };
    let handles: Vec<_> = (0..count)
        .map(|_| task::spawn(meet(barrier.clone())))
        .collect();
    let threads: HashSet<_> = handles.into_iter().map(task::block_on).collect();
    assert_eq!(threads.len(), count);

    let failed = task::spawn(async { panic::resume_unwind(Box::new(7_u8)) });
    let caught = panic::catch_unwind(panic::AssertUnwindSafe(|| {
        task::block_on::<task::JoinHandle<()>>(failed)
    }));
    println!("caught {:?}", caught.unwrap_err().downcast_ref::<u8>());
}

async fn timers() {
    // In turn, these would take 60 s.
    let start = Instant::now();
    let handles: Vec<_> = (0..300)
        .map(|_| task::spawn(task::sleep(200 * MILLISECOND)))
        .collect();
    handles.into_iter().for_each(task::block_on);
    assert!((200..20_000).contains(&start.elapsed().as_millis()));

    // A short timer is not held up by a long one that came first.
    let long = task::spawn(task::sleep(Duration::from_secs(1000)));
    println!("{:?}", task::timeout(20 * MILLISECOND, long).await);
    println!(
        "{:?}",
        task::timeout(MILLISECOND, task::sleep(Duration::MAX)).await
    );
    println!(
        "{:?}",
        task::timeout(Duration::MAX, task::sleep(MILLISECOND)).await
    );
    println!(
        "{:?}",
        task::timeout(Duration::ZERO, future::ready(1)).await
    );
}

async fn files() -> io::Result<()> {
    const PIECE: usize = 100_000;
    let file = File::create("pieces").await?;
    let writes: Vec<_> = (0..16)
        .map(|n| file.write_all_at(vec![n as u8; PIECE], (n * PIECE) as u64))
        .collect();
    for write in writes {
        write.await?;
    }
    let file = File::open("pieces").await?;
    // Abandoned reads must not write to memory that the later ones use.
    for _ in 0..16 {
        drop(file.read_at(PIECE, 0));
        mem::forget(file.read_at(PIECE, 0));
    }
    let reads: Vec<_> = (0..16)
        .map(|n| file.read_at(PIECE, (n * PIECE) as u64))
        .collect();
    for (n, read) in reads.into_iter().enumerate() {
        assert!(read.await? == vec![n as u8; PIECE]);
    }
    println!("end {:?}", file.read_at(10, 16 * PIECE as u64 - 2).await?);
    println!("{:?}", File::open("absent").await.unwrap_err().kind());
    println!(
        "{:?}",
        file.read_at(usize::MAX, 0).await.unwrap_err().kind()
    );
    println!("{}", file.write_all_at("read-only", 0).await.unwrap_err());

    // Each read is a blocked hostcall, and is fed only once the one started after it has returned.
    let mut pipes: Vec<_> = Vec::new();
    for _ in 0..40 {
        let (mut reader, writer) = io::pipe()?;
        pipes.push((
            task::spawn_blocking(move || reader.read(&mut [0; 8])),
            writer,
        ));
    }
    for (read, mut writer) in pipes.into_iter().rev() {
        writer.write_all(b"abc")?;
        assert_eq!(read.await?, 3);
    }
    Ok(())
}

async fn read_to_end(stream: &TcpStream) -> io::Result<Vec<u8>> {
    let (mut all, mut buffer) = (Vec::new(), vec![0; 1 << 18]);
    loop {
        match stream.read(&mut buffer).await? {
            0 => return Ok(all),
            count => all.extend_from_slice(&buffer[..count]),
        }
    }
}

async fn sockets() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.as_std().local_addr()?;
    let served = Arc::new(Mutex::new(0));
    let counter = Arc::clone(&served);
    task::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            *counter.lock().unwrap() += 1;
            task::spawn(async move { stream.write_all(&read_to_end(&stream).await?).await });
        }
    });

    // More connections wait at once than the executor has threads. The last is answered first.
    let mut clients: Vec<TcpStream> = Vec::new();
    for _ in 0..200 {
        clients.push(TcpStream::connect(address).await?);
    }
    // A read that timed out, or was forgotten while it waited, takes no data.
    assert!(
        task::timeout(MILLISECOND, clients[1].read(&mut [0; 8]))
            .await
            .is_none()
    );
    let mut buffer = [0; 8];
    let mut forgotten = Box::pin(clients[2].read(&mut buffer));
    assert!(
        forgotten
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
    );
    mem::forget(forgotten);
    for (number, client) in clients.iter().enumerate().rev() {
        // The first is far more than a socket's buffer holds.
        let message = vec![number as u8; if number == 0 { 16 << 20 } else { number }];
        client.write_all(&message).await?;
        client.as_std().shutdown(Shutdown::Write)?;
        assert!(read_to_end(client).await? == message);
    }
    println!("served {} {buffer:?}", served.lock().unwrap());

    // A socket closes although it was being waited for.
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let client = TcpStream::connect(listener.as_std().local_addr()?).await?;
    let (server, _) = listener.accept().await?;
    assert!(
        task::timeout(20 * MILLISECOND, server.read(&mut [0]))
            .await
            .is_none()
    );
    drop(server);
    assert_eq!(client.read(&mut [0]).await?, 0);

    let (sender, receiver) = (
        UdpSocket::bind("127.0.0.1:0")?,
        UdpSocket::bind("127.0.0.1:0")?,
    );
    let mut received = pin!(receiver.recv_from(&mut buffer));
    assert!(
        task::timeout(MILLISECOND, received.as_mut())
            .await
            .is_none()
    );
    sender
        .send_to(b"ping", receiver.as_std().local_addr()?)
        .await?;
    assert_eq!(received.await?, (4, sender.as_std().local_addr()?));
    assert_eq!(
        TcpStream::connect("no port").await.unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    Ok(())
}

fn main() -> io::Result<()> {
    task::block_on(async {
        tasks().await;
        timers().await;
        files().await?;
        sockets().await?;
        println!("all done");
        Ok(())
    })
}

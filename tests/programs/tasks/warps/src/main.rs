//! The lanes of a warp come back together after each await, and share one hostcall.
//@ no-native
//@ profile: release
//@[cuda] args: 600
//@[cpu] args: 4
//@ stdout: every warp read and wrote once
//@ stdout: caught the batch's panic
//@ stdout: all done
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use gpustd::device::Lane;
use gpustd::par;
use gpustd::task::{self, File, UdpSocket, Warp};

fn warp_sum(lane: Lane, value: u32) -> u32 {
    (0..5).fold(value, |sum, bit| sum + lane.shuffle_xor(sum, 1 << bit))
}

/// The read and write system calls of the host process, which serves each hostcall with one.
fn host_calls() -> io::Result<usize> {
    let text = std::fs::read_to_string("/proc/self/io")?;
    let counts = text
        .lines()
        .filter_map(|line| line.strip_prefix("sysc")?[3..].parse::<usize>().ok());
    Ok(counts.sum())
}

fn copy_with_shuffles(blocks: u32) -> io::Result<()> {
    let lanes = blocks * 128;
    let numbers: Vec<u8> = par::map(0..lanes, u32::to_le_bytes).into_flattened();
    std::fs::write("numbers", numbers)?;
    let (from, to) = (
        task::block_on(File::open("numbers"))?,
        task::block_on(File::create("swapped"))?,
    );
    let before = host_calls();
    par::launch(blocks, 128, |lane| {
        Warp::block_on(lane, async |warp| {
            let first = lane.index() as u32 / 32 * 32;
            let (offset, mut bytes) = (u64::from(first) * 4, [0; 4]);
            assert_eq!(warp.read_at(&from, &mut bytes, offset).await.unwrap(), 4);
            let number = u32::from_le_bytes(bytes);
            assert_eq!(warp_sum(lane, number), first * 32 + 496);
            let neighbour = lane.shuffle_xor(number, 1).to_le_bytes();
            warp.write_all_at(&to, &neighbour, offset).await.unwrap();
        })
    })?;
    match (before, host_calls()) {
        // Two for each warp, and a few to read the counts. One for each lane would be 32 times that.
        (Ok(before), Ok(after)) => assert!(
            after - before <= lanes as usize / 32 * 3 + 16,
            "{before} {after}"
        ),
        _ => println!("skipped counting the calls: this host has no /proc/self/io"),
    }
    let expected = par::map(0..lanes, |number| (number ^ 1).to_le_bytes()).into_flattened();
    let swapped = std::fs::read("swapped")?;
    assert_eq!(swapped.len(), expected.len());
    par::for_each(0..swapped.len(), |index| {
        assert!(swapped[index] == expected[index])
    });
    println!("every warp read and wrote once");
    Ok(())
}

fn uneven_waits() -> io::Result<()> {
    let (woken, batches) = (AtomicU32::new(0), AtomicU32::new(0));
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    let address = socket.as_std().local_addr()?;
    std::fs::write("short", "abcdefg")?;
    let short = task::block_on(File::open("short"))?;
    par::launch(1, 32, |lane| {
        Warp::block_on(lane, async |warp| {
            let own = lane.index_in_warp();
            warp.together(async {
                task::sleep(Duration::from_micros(u64::from(own) * 300)).await;
                woken.fetch_add(1, Relaxed);
            })
            .await;
            assert_eq!(woken.load(Relaxed), 32);
            assert_eq!(lane.shuffle(own * 3, 31 - own), (31 - own) * 3);

            // One lane waits for a datagram that another sends later.
            let length = warp.together(async {
                match own {
                    5 => socket.recv_from(&mut [0; 8]).await.unwrap().0,
                    20 => {
                        task::sleep(Duration::from_millis(2)).await;
                        socket.send_to(b"abc", address).await.unwrap()
                    }
                    _ => 0,
                }
            });
            assert_eq!(warp_sum(lane, length.await as u32), 6);

            // The others go on without lanes that have ended, the first among them.
            if own.is_multiple_of(2) {
                return;
            }
            let work = async |values: Vec<u32>| {
                batches.fetch_add(1, Relaxed);
                task::sleep(Duration::from_millis(1)).await;
                values
            };
            assert!(
                warp.batch(own, work)
                    .await
                    .iter()
                    .copied()
                    .eq((1..32).step_by(2))
            );

            let mut bytes = [0; 3];
            let length = warp.read_at(&short, &mut bytes, 0).await.unwrap();
            let expected = ["abc", "def", "g"].get(own as usize / 2).unwrap_or(&"");
            assert_eq!(&bytes[..length], expected.as_bytes());
            const EBADF: i32 = 9;
            assert_eq!(
                warp.write_all_at(&short, b"x", 0)
                    .await
                    .unwrap_err()
                    .raw_os_error(),
                Some(EBADF)
            );
        })
    })?;
    assert_eq!(batches.into_inner(), 1);
    Ok(())
}

fn main() -> io::Result<()> {
    copy_with_shuffles(std::env::args().nth(1).unwrap().parse().unwrap())?;
    uneven_waits()?;

    // Outside a warp, each lane waits for itself.
    let slept = par::map(0..256_u32, |number| {
        task::block_on(async {
            task::sleep(Duration::from_millis(1)).await;
            task::spawn_blocking(move || number + 1).await
        })
    });
    assert!(slept.into_iter().eq(1..=256));

    std::panic::set_hook(Box::new(|_| ()));
    let fail = |lane| {
        Warp::block_on(lane, async |warp| {
            *warp.batch((), async |_| -> u8 { panic!() }).await
        })
    };
    assert!(std::panic::catch_unwind(|| par::launch(1, 32, |lane| _ = fail(lane))).is_err());
    println!("caught the batch's panic");
    println!("all done");
    Ok(())
}

//! Several processes, each on its own GPU, count primes and combine their counts over TCP.
//!
//! ```text
//! cargo gpustd build --release
//! mpirun -np 4 gpustd-run target/nvptx64-nvidia-cuda-std/release/ranks.gpu [HOST:PORT]
//! ```
//!
//! Rank 0 listens at `HOST:PORT`, by default on this machine's loopback. Across machines, give an
//! address of rank 0's machine on a network that you trust. Started alone, it is the only rank.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, thread};

const LIMIT: u32 = 100_000;
const THREADS: u32 = 32;
const DEFAULT_ADDRESS: &str = "127.0.0.1:29611";

/// How long a rank waits for the others.
const PATIENCE: Duration = Duration::from_secs(60);

/// The variables for a process's rank and the number of ranks. Slurm comes last, since the others
/// may be started inside one of its jobs.
const LAUNCHERS: [(&str, &str); 4] = [
    ("RANK", "WORLD_SIZE"),                           // torchrun
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), // Open MPI
    ("PMI_RANK", "PMI_SIZE"),                         // MPICH and Intel MPI
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),         // srun
];

fn main() -> ExitCode {
    let address = env::args().nth(1).unwrap_or(DEFAULT_ADDRESS.into());
    match run(&address) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("ranks (meeting at {address}): {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(address: &str) -> io::Result<()> {
    let (rank, size) = rank_and_size()?;
    let mine = count_primes(rank, size);
    let total = match (rank, size) {
        (0, 1) => mine,
        (0, _) => gather(address, size, mine)?,
        _ => contribute(address, mine)?,
    };
    println!("rank {rank} of {size} found {mine} of the {total} primes below {LIMIT}");
    Ok(())
}

fn rank_and_size() -> io::Result<(u32, u32)> {
    for (rank_name, size_name) in LAUNCHERS {
        if let (Ok(rank), Ok(size)) = (env::var(rank_name), env::var(size_name)) {
            return match (rank.parse(), size.parse()) {
                (Ok(rank), Ok(size)) if rank < size => Ok((rank, size)),
                _ => Err(io::Error::other(format!(
                    "{rank_name}={rank} is not a rank below {size_name}={size}"
                ))),
            };
        }
    }
    Ok((0, 1))
}

/// Counts the primes in this rank's share of the numbers.
fn count_primes(rank: u32, size: u32) -> u32 {
    let share = LIMIT.div_ceil(size * THREADS);
    let count = move |index: u32| {
        let is_prime =
            |&n: &u32| n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
        (index * share..LIMIT.min((index + 1) * share))
            .filter(is_prime)
            .count() as u32
    };
    let threads: Vec<_> = (0..THREADS)
        .map(|index| thread::spawn(move || count(rank * THREADS + index)))
        .collect();
    threads
        .into_iter()
        .map(|thread| thread.join().unwrap())
        .sum()
}

/// Rank 0 adds up everyone's count and sends the total back.
fn gather(address: &str, size: u32, mine: u32) -> io::Result<u32> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let (mut total, mut peers) = (mine, Vec::new());
    for _ in 1..size {
        let (peer, _) = retry("a rank did not arrive", || listener.accept())?;
        total += receive(&peer)?;
        peers.push(peer);
    }
    for mut peer in peers {
        peer.write_all(&total.to_le_bytes())?;
    }
    Ok(total)
}

fn contribute(address: &str, mine: u32) -> io::Result<u32> {
    let mut root = retry("rank 0 is not listening", || TcpStream::connect(address))?;
    root.write_all(&mine.to_le_bytes())?;
    receive(&root)
}

fn receive(mut peer: &TcpStream) -> io::Result<u32> {
    let mut bytes = [0; 4];
    peer.set_read_timeout(Some(PATIENCE))?;
    peer.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

/// Ranks start in any order, so the other side may not be there yet.
fn retry<T>(complaint: &str, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    use io::ErrorKind::{ConnectionRefused, TimedOut, WouldBlock};
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if matches!(error.kind(), ConnectionRefused | WouldBlock) => {
                if start.elapsed() > PATIENCE {
                    return Err(io::Error::new(TimedOut, complaint));
                }
                thread::sleep(Duration::from_millis(20));
            }
            result => return result,
        }
    }
}

//! rayon's default pool, futures, tracing, itertools and the older parking_lot.
//@ profile: release
use futures::channel::mpsc;
use futures::executor::{ThreadPool, block_on};
use futures::task::SpawnExt;
use futures::{SinkExt, StreamExt, future};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

fn default_pool() {
    let parallelism = std::thread::available_parallelism().unwrap().get();
    println!("{}", rayon::current_num_threads() == parallelism);
    let mut keys: Vec<u64> = (0..200_000u64)
        .into_par_iter()
        .map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20)
        .collect();
    keys.par_sort_unstable();
    let total = Mutex::new(0u64);
    keys.par_chunks(100)
        .for_each(|chunk| *total.lock() += chunk[0]);
    println!("{} {} {}", keys[1], keys[199_999], total.into_inner());
}

fn tasks() {
    let pool = ThreadPool::builder().pool_size(4).create().unwrap();
    let (sender, receiver) = mpsc::channel::<u32>(2);
    let producers = (0..8).map(|id| {
        let mut sender = sender.clone();
        let produce = async move {
            for n in 0..50 {
                sender.send(id * 100 + n).await.unwrap();
            }
            id
        };
        pool.spawn_with_handle(produce).unwrap()
    });
    let producers = future::join_all(producers);
    drop(sender);
    let sum = receiver.fold(0, async |sum, n| sum + n);
    println!("{:?}", block_on(future::join(producers, sum)));
}

#[tracing::instrument(ret)]
fn gcd(a: u32, b: u32) -> u32 {
    tracing::debug!(remainder = ?a.checked_rem(b), "step");
    tracing::trace!("filtered out");
    if b == 0 { a } else { gcd(b, a % b) }
}

fn main() {
    default_pool();
    tasks();
    tracing_subscriber::fmt()
        .without_time()
        .with_max_level(tracing::Level::DEBUG)
        .init();
    gcd(84, 36);
    let sums = (1..=6)
        .combinations(3)
        .counts_by(|set| set.iter().sum::<u32>());
    println!("{:?}", sums.iter().sorted().format(" "));
    println!("{}", [[1, 4, 9], [2, 3, 10]].into_iter().kmerge().join("<"));
}

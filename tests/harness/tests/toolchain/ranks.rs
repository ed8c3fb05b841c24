//! `examples/ranks`, on loopback and the cpu device.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::thread;

use crate::support::{Expect, Said, checkout, command, folder, home};

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}

fn launcher(dir: &Path, address: &str) -> Command {
    command(
        home().program("gpustd-run"),
        dir,
        &format!("--device cpu ranks.gpu {address}"),
    )
}

fn check_three_ranks(said: Said) {
    let said = said
        .has("rank 0 of 3 found")
        .has("rank 1 of 3 found")
        .has("rank 2 of 3 found");
    assert_eq!(
        said.0.matches("of the 9592 primes below 100000").count(),
        3,
        "{}",
        said.0
    );
}

#[test]
fn ranks_combine_their_counts_under_each_launcher() {
    let dir = folder(&[]);
    let dir = dir.path();
    let mut rustc = command(
        home().program("gpustd-rustc"),
        dir,
        "--edition 2024 -O -o ranks.gpu",
    );
    rustc
        .arg(checkout().join("examples/ranks/src/main.rs"))
        .succeeds();

    let mut mpirun = command(
        "mpirun",
        dir,
        "-np 3 --host localhost:3 --bind-to none --oversubscribe",
    );
    // Containers, where tests often run, have only root.
    mpirun
        .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    let rank = launcher(dir, &free_address());
    check_three_ranks(
        mpirun
            .arg(rank.get_program())
            .args(rank.get_args())
            .succeeds(),
    );

    // torchrun and Slurm are not installed; these are the variables that they set.
    for (rank_name, size_name) in [
        ("RANK", "WORLD_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ] {
        let address = &free_address();
        let run = |rank| {
            launcher(dir, address)
                .env(rank_name, rank)
                .env(size_name, "3")
                .succeeds()
                .0
        };
        let said = thread::scope(|scope| {
            ["2", "1", "0"]
                .map(|rank| scope.spawn(move || run(rank)))
                .map(|rank| rank.join().unwrap())
        });
        check_three_ranks(Said(said.concat()));
    }

    let mut beyond = launcher(dir, &free_address());
    beyond
        .env("RANK", "3")
        .env("WORLD_SIZE", "3")
        .exits(1)
        .has("RANK=3 is not a rank below WORLD_SIZE=3");
}

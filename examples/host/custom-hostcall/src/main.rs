//! Lanes look words up in a table that only the host has.

use std::collections::HashMap;

use gpustd::device::{Disjoint, Hostcall};
use gpustd::host::{self, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Lookup {
    word: String,
}

impl Hostcall for Lookup {
    const NAME: &str = "lookup";
    type Reply = Option<Vec<u32>>;
}

#[gpustd::kernel]
fn sum_entries(mut sums: Disjoint<u32>) {
    for (i, sum) in sums.iter_mut() {
        let word = format!("word-{i}");
        let entry = Lookup { word }.call().expect("the host has a handler");
        *sum = entry.into_iter().flatten().sum();
    }
}

fn main() -> Result<()> {
    let entry = |i: u32| (format!("word-{i}"), (0..i * 50).collect());
    let table: HashMap<String, Vec<u32>> = (0..64).step_by(2).map(entry).collect();
    host::register(move |Lookup { word }| table.get(&word).cloned());

    let sums: Vec<u32> = gpustd::gpu::launch("sum_entries", 64, 32)?;

    let expected = |i: u32| {
        if i.is_multiple_of(2) {
            (0..i * 50).sum()
        } else {
            0
        }
    };
    assert_eq!(sums, (0..64).map(expected).collect::<Vec<u32>>());
    println!("custom-hostcall: 64 lanes asked the host");
    Ok(())
}

//! A large program that does little, to time loading. `pack-benches.sh` builds it twice: as it is,
//! and with the marked line edited.

use rayon::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pattern = Regex::new(r"^/items/(\d+)$")?;
    let lines: Vec<String> = (0..64)
        .map(|id| json!({"path": format!("/items/{id}"), "ok": id % 2 == 0}).to_string())
        .collect();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build()?;
    let total: u64 = pool.install(|| {
        lines
            .par_iter()
            .filter_map(|line| {
                let value: Value = serde_json::from_str(line).ok()?;
                let id: u64 = pattern.captures(value["path"].as_str()?)?[1].parse().ok()?;
                value["ok"].as_bool()?.then_some(id) // the edit
            })
            .sum()
    });
    println!("{total}");
    Ok(())
}

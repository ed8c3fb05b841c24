//! The README's example: `readme FILE`. It prints the number of lines, and a sum over all that it made.

#[path = "../allocator.rs"]
mod allocator;

use rayon::prelude::*;

fn main() -> std::io::Result<()> {
    let path: String = std::env::args().nth(1).expect("usage: readme FILE");
    let text = std::fs::read_to_string(path)?;
    let lines: Vec<&str> = text.lines().collect();
    let loud: Vec<String> = lines.par_iter().map(|line| line.to_uppercase()).collect();

    let middle = |line: &String| line.bytes().nth(line.len() / 2).map_or(0, usize::from);
    let sum: usize = loud.par_iter().map(|line| line.len() + middle(line)).sum();
    println!("{} {sum}", loud.len());
    Ok(())
}

//! Recursion far past the hardware stack keeps arguments, results, borrows and panics intact.
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

struct Count<'a>(&'a AtomicU32);

impl Drop for Count<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[inline(never)]
fn mixed(depth: u32, wide: u128, float: f64, flag: bool, parent: &u8) -> (u128, f32) {
    let mut table = [depth as u8; 24];
    table[black_box(depth as usize % 24)] = parent.wrapping_add(1);
    if depth == 0 {
        return (wide, float as f32);
    }
    let own = *parent ^ 0x55;
    let (sum, half) = mixed(
        depth - 1,
        wide.rotate_left(7) ^ u128::from(depth),
        float + 0.5,
        !flag,
        &own,
    );
    (
        sum.wrapping_mul(3) ^ u128::from(table[black_box(5)]),
        if flag { half + 1.0 } else { half },
    )
}

#[inline(never)]
fn falls(depth: u32, dropped: &AtomicU32) -> u32 {
    let _count = Count(dropped);
    assert!(depth != 0, "the bottom");
    black_box(falls(depth - 1, dropped)) + 1
}

fn tree(depth: u32, width: u32, visit: &dyn Fn(u32) -> u64) -> u64 {
    let leaves = (0..width)
        .map(|leaf| black_box(visit)(depth + leaf))
        .sum::<u64>();
    if depth == 0 {
        leaves
    } else {
        black_box(tree(depth - 1, width, visit)).rotate_left(1) ^ leaves
    }
}

fn main() {
    println!("{:?}", mixed(black_box(12_000), 1 << 100, 0.25, true, &7));
    let dropped = AtomicU32::new(0);
    let fell = catch_unwind(AssertUnwindSafe(|| falls(black_box(9_000), &dropped)));
    println!("{} {dropped:?}", fell.is_err());
    println!(
        "{}",
        tree(black_box(700), 3, &|n| format!("{n:x}").len() as u64)
    );
}

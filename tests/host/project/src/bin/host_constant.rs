//! Without its import, the pattern would match everything.

use host_only::*;

#[gpustd::kernel]
fn check(state: u32) {
    assert!(matches!(state, READY));
}

fn main() {}

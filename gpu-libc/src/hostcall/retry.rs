//! Calls that the host has put off.
//!
//! Every lane may have one. If they all asked again as they pleased, the lane that they wait for would
//! queue behind them for each of its calls. So a few ask at a time, in turn.

use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::claim::Claim;
use super::pending::Pending;
use crate::backoff::Backoff;
use crate::primitive;
use crate::protocol::{Errno, Op, Reply};

/// The turns that run at once. It is more than a warp, whose lanes may wait for each other.
const WIDTH: u32 = 64;

/// The turns that have been asked for, and those that have ended.
static ASKED: AtomicU32 = AtomicU32::new(0);
static ENDED: AtomicU32 = AtomicU32::new(0);

#[inline]
pub fn is_put_off(code: Errno) -> bool {
    code.0 >= Reply::RETRY.0
}

/// Sees a call through to its result, after a reply of `code`.
#[cold]
#[inline(never)]
pub fn insist(
    mut code: Errno,
    mut op: Op,
    args: &[u64; 4],
    mut input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    let mut args: [u64; 4] = *args;
    let mut backoff = Backoff::new(Backoff::LONG);
    loop {
        if let Some(ticket) = Reply::ticket(code) {
            (op, args[0], input) = (Op::Collect, ticket.into(), &[]);
        }
        (0..16).for_each(|_| backoff.pause());
        wait_for_turn();
        let pending = Pending::start(Claim::take(), op, &args, input, output);
        pending.wait_until_seen();
        ENDED.fetch_add(1, Relaxed);
        match pending.wait() {
            Err(next) if is_put_off(next) => code = next,
            result => return result,
        }
    }
}

fn wait_for_turn() {
    /// A turn ends no more often than this, in nanoseconds.
    const PER_TURN: u32 = 256;
    let turn: u32 = ASKED.fetch_add(1, Relaxed);
    while let ahead @ 1.. = turn.wrapping_sub(ENDED.load(Relaxed)).wrapping_sub(WIDTH) as i32 {
        primitive::pause((ahead as u32).saturating_mul(PER_TURN).min(Backoff::LONG));
    }
}

use crate::sync::OnceLock;
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::atomic::{Atomic, AtomicU64};
use crate::sys::host::{MAX_TRANSFER, Op, call};

const FAILED: &str = "failed to generate random data";

pub fn fill_bytes(bytes: &mut [u8]) {
    for chunk in bytes.chunks_mut(MAX_TRANSFER) {
        call(Op::Random, []).fill(chunk).expect(FAILED);
    }
}

/// Gives each thread its own keys, at the cost of one hostcall for the whole program.
///
/// `RandomState` already counts the first key up from one map to the next, so counting the second
/// up from one thread to the next asks nothing more of SipHash.
pub fn hashmap_random_keys() -> (u64, u64) {
    static SEED: OnceLock<[u64; 2]> = OnceLock::new();
    static THREADS: Atomic<u64> = AtomicU64::new(0);

    let [first, second] = *SEED.get_or_init(|| call(Op::Random, []).record().expect(FAILED));
    (first, second.wrapping_add(THREADS.fetch_add(1, Relaxed)))
}

//! rayon's global pool, and whether lanes may stand in for its threads.

use std::env;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gpustd_libc::kernel::lane;
use gpustd_libc::kernel::pool::{is_thread_bound, lane_number};

/// What rayon-core does for the engine.
pub struct Pool {
    /// Whether the caller's parallel work belongs to this pool.
    pub is_current: fn() -> bool,
    pub join: fn(&(dyn Fn() + Sync), &(dyn Fn() + Sync)),
    /// Runs one waiting job, if the caller is one of the pool's threads and there is one.
    pub help: fn() -> bool,
}

const VARIABLE: &str = "GPUSTD_RAYON";

static POOL: OnceLock<Pool> = OnceLock::new();

/// Whether a lane has had to share a thread's index.
static HAS_SHARED_INDEX: AtomicBool = AtomicBool::new(false);

/// Says that the global pool is being made. None if the program has asked something of its threads.
///
/// # Panics
///
/// If `GPUSTD_RAYON` has a value that means nothing.
pub fn offer(pool: Option<Pool>) {
    let wants_lanes: bool = match env::var_os(VARIABLE) {
        None => true,
        Some(value) if value.is_empty() || value == "lanes" => true,
        Some(value) if value == "threads" => false,
        Some(value) => panic!("{VARIABLE} is {value:?}; set it to `lanes` or `threads`"),
    };
    let states_count = |name: &str| {
        let count: Option<usize> = env::var(name).ok().and_then(|text| text.parse().ok());
        count.map(|count| count != 0)
    };
    let is_counted: Option<bool> =
        states_count("RAYON_NUM_THREADS").or_else(|| states_count("RAYON_RS_NUM_CPUS"));
    if let Some(pool) = pool.filter(|_| wants_lanes && is_counted != Some(true)) {
        POOL.get_or_init(|| pool);
    }
}

/// Whether lanes may do any of the caller's parallel work. The pool must have started.
pub fn is_current() -> bool {
    // A lane cannot ask for a grid.
    lane().is_none()
        && POOL.get().is_some_and(|pool| (pool.is_current)())
        && !HAS_SHARED_INDEX.load(Relaxed)
}

/// The caller's pool, if its lanes may run the kernel with this number.
pub fn for_kernel(kernel: u32) -> Option<&'static Pool> {
    POOL.get()
        .filter(|_| is_current() && !is_thread_bound(kernel))
}

/// An index below `threads`, for a lane whose need of one the linker could not foresee. Later calls
/// run on threads.
pub fn shared_index(threads: usize) -> usize {
    HAS_SHARED_INDEX.store(true, Relaxed);
    lane_number() as usize % threads
}

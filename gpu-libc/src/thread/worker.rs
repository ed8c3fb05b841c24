//! The pool of warps that run threads. It grows by asking the host for grids, and idle workers
//! leave so that kernels have the device.

use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

use super::handle::Thread;
use crate::backoff::Backoff;
use crate::boot::{boot, on_cpu, program};
use crate::context::{self, Context, Role, area_bytes};
use crate::mem::team;
use crate::protocol::abi::{
    MAX_THREADS, STACK_OFFSET, WORKER_MAIN, WORKER_PERMANENT, WORKER_PROFILED,
};
use crate::protocol::{Errno, Op, SHARED_PORTS, Stream};
use crate::{heap, hostcall, output, overlap, primitive, process};

/// How long a worker waits for a thread before it leaves, in nanoseconds.
const IDLE: u64 = 20_000_000;

/// The number of workers, started or asked for, above the number of threads, running or queued. One
/// word, so that a worker cannot leave just as a thread counts on it.
static POOL: AtomicU64 = AtomicU64::new(0);
const WORKER: u64 = 1 << 32;

/// The workers that are on the device.
static PRESENT: AtomicU32 = AtomicU32::new(0);

/// How long a spawner waits for a worker to arrive on a crowded device, in nanoseconds.
const ARRIVAL: u64 = 1_000_000_000;

/// Threads that wait for a worker, in a ring that is never full. A null entry is not written yet.
static QUEUE: [AtomicPtr<Thread>; MAX_THREADS as usize] =
    [const { AtomicPtr::new(ptr::null_mut()) }; MAX_THREADS as usize];
static SUBMITTED: AtomicU32 = AtomicU32::new(0);
static TAKEN: AtomicU32 = AtomicU32::new(0);

/// A set bit is a port and a small stack that a worker holds.
static SLOTS: [AtomicU32; MAX_THREADS as usize / 32] =
    [const { AtomicU32::new(0) }; MAX_THREADS as usize / 32];

fn split(pool: u64) -> (u32, u32) {
    ((pool >> 32) as u32, pool as u32)
}

/// Makes sure that a worker will come for one more thread.
pub fn reserve() -> Result<(), Errno> {
    let limit = boot().max_threads;
    let mut pool = POOL.fetch_add(1, Relaxed) + 1;
    if split(pool).1 > limit {
        unreserve();
        return Err(Errno::EAGAIN);
    }
    loop {
        let (workers, threads) = split(pool);
        if workers >= threads.min(limit) {
            return confirm(threads.min(limit), limit).inspect_err(|_| unreserve());
        }
        // A device runs few grids at once, so each one doubles the pool.
        let more = if on_cpu() { 1 } else { workers.max(8) }.min(limit - workers);
        let added = u64::from(more) * WORKER;
        match POOL.compare_exchange(pool, pool + added, Relaxed, Relaxed) {
            Err(now) => pool = now,
            Ok(_) => {
                if hostcall::call(Op::StartWorkers, [u64::from(more), 0, 0, 0], &[], &mut [])
                    .is_err()
                {
                    POOL.fetch_sub(added + 1, Relaxed);
                    return Err(Errno::EAGAIN);
                }
                pool = POOL.load(Relaxed);
            }
        }
    }
}

/// After workers have left unevenly, some that replace them do not start, though there is room: a
/// multiprocessor seems to fill its four quarters in turn, and to wait at one that is full. A thread
/// that counted on such a worker would never run. So only a quarter of the limit is certain.
#[inline]
fn confirm(threads: u32, limit: u32) -> Result<(), Errno> {
    if on_cpu() {
        return Ok(());
    }
    if threads <= (limit / 4).max(256) {
        return overlap::confirm();
    }
    let deadline = primitive::clock() + ARRIVAL;
    let mut backoff = Backoff::new(Backoff::SHORT);
    // Threads may end meanwhile.
    while PRESENT.load(Relaxed) < threads.min(split(POOL.load(Relaxed)).1) {
        if primitive::clock() > deadline {
            return Err(Errno::EAGAIN);
        }
        backoff.pause();
    }
    Ok(())
}

/// Whether workers take most of the device.
#[inline]
pub fn crowds_device() -> bool {
    !on_cpu() && split(POOL.load(Relaxed)).0 > 1024
}

/// Undoes [`reserve`], or notes that a thread has ended.
pub fn unreserve() {
    POOL.fetch_sub(1, Relaxed);
}

fn entry(number: u32) -> &'static AtomicPtr<Thread> {
    &QUEUE[(number % MAX_THREADS) as usize]
}

/// Queues a thread for which [`reserve`] succeeded.
pub fn submit(thread: *mut Thread) {
    let place = entry(SUBMITTED.fetch_add(1, Relaxed));
    // The worker that took this entry a whole lap ago may not have emptied it yet.
    while place
        .compare_exchange(ptr::null_mut(), thread, Release, Relaxed)
        .is_err()
    {
        primitive::pause(100);
    }
    primitive::wake(&SUBMITTED, 1);
}

/// Waits for a thread. Returns None once the worker has left the pool.
fn next_thread(permanent: bool, mut backoff: Backoff) -> Option<*mut Thread> {
    let mut threads_before = split(POOL.load(Relaxed)).1;
    let mut deadline = if permanent {
        u64::MAX
    } else {
        primitive::clock() + IDLE
    };
    loop {
        let (taken, submitted) = (TAKEN.load(Relaxed), SUBMITTED.load(Relaxed));
        if submitted.wrapping_sub(taken) as i32 > 0 {
            if TAKEN
                .compare_exchange(taken, taken.wrapping_add(1), Relaxed, Relaxed)
                .is_ok()
            {
                loop {
                    let thread = entry(taken).swap(ptr::null_mut(), Acquire);
                    if !thread.is_null() {
                        return Some(thread);
                    }
                    primitive::pause(0);
                }
            }
            backoff.pause();
            continue;
        }
        let left = deadline.saturating_sub(primitive::clock());
        if left == 0 {
            let pool = POOL.load(Relaxed);
            let (workers, threads) = split(pool);
            // While threads grow in number, another grid would soon have to replace this worker.
            if threads > threads_before {
                (threads_before, deadline) = (threads, primitive::clock() + IDLE);
            } else if workers > threads
                && POOL
                    .compare_exchange(pool, pool - WORKER, Relaxed, Relaxed)
                    .is_ok()
            {
                return None;
            }
        }
        // SAFETY: the word is static.
        unsafe {
            primitive::wait(
                &SUBMITTED,
                submitted,
                backoff.next_nap(),
                left.max(IDLE / 16),
            )
        };
    }
}

/// A leaving worker may still hold its slot when its successor starts, so this can have to wait.
fn claim_slot() -> u32 {
    let limit = boot().max_threads;
    let mut slot = primitive::block_in_grid() as u32 % limit.max(1);
    loop {
        let (word, bit) = (&SLOTS[slot as usize / 32 % SLOTS.len()], 1 << (slot % 32));
        let before = word.fetch_or(bit, Acquire);
        if before & bit == 0 {
            return slot;
        }
        slot += (before >> (slot % 32)).trailing_ones();
        if slot >= limit {
            slot = 0;
            primitive::pause(200);
        }
    }
}

/// The body of `WORKER_KERNEL`. It has no context until it makes one.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpustd_work(flags: u32) {
    // SAFETY: the block is one warp, and the slot gives this worker an area of its own.
    unsafe {
        if primitive::lane_in_block() != 0 {
            return team::help();
        }
        let slot = claim_slot();
        PRESENT.fetch_add(1, Relaxed);
        let area = boot().worker_stacks as usize + (slot * STACK_OFFSET) as usize;
        let context: *mut Context = ptr::with_exposed_provenance_mut(area);
        Context::create(context, Role::Spawned, SHARED_PORTS + slot);
        context::call_on(
            context,
            0,
            serve,
            ptr::without_provenance_mut(flags as usize),
        );
        PRESENT.fetch_sub(1, Relaxed);
        SLOTS[slot as usize / 32 % SLOTS.len()].fetch_and(!(1 << (slot % 32)), Release);
        if !on_cpu() {
            team::dismiss();
        }
    }
}

/// Runs threads, on the worker's red zone.
unsafe fn serve(flags: *mut u8) {
    let flags = flags.addr() as u32;
    if flags & WORKER_MAIN != 0 {
        context::IS_PROFILED.store(flags & WORKER_PROFILED != 0, Relaxed);
        POOL.fetch_add(WORKER + 1, Relaxed);
        let Some(main) = Thread::new(
            area_bytes(boot().main_stack_bytes as usize),
            run_main,
            ptr::null_mut(),
        ) else {
            output::append(
                Stream::Err,
                b"the heap has no room for the main thread's stack\n",
            );
            process::abort();
        };
        // SAFETY: the thread is new, and ends the program.
        unsafe { Thread::run(main, Role::Main) };
    }
    overlap::note();
    let mut backoff = Backoff::new(Backoff::SHORT);
    while let Some(thread) = next_thread(flags & WORKER_PERMANENT != 0, backoff) {
        // The worker that ran the last thread has its code in cache, so it should get the next.
        backoff = Backoff::eager(Backoff::SHORT);
        // SAFETY: the queue handed the thread to this worker alone.
        unsafe {
            Thread::run(thread, Role::Spawned);
            // First, so that whoever has joined this thread can spawn another in its place.
            unreserve();
            Thread::finish(thread);
        }
    }
    heap::flush_cache();
}

unsafe fn run_main(_: *mut u8) {
    crate::profile::mark_main();
    // SAFETY: std's `main` takes its arguments from the host, not from here.
    let code = program()
        .main
        .map_or(0, |main| unsafe { main(0, ptr::null()) });
    context::run_exit_hooks();
    process::exit(code)
}

//! The `main` of a batch. It prints a line for each case, with a hash of its results in a thread, in a
//! `par` closure and in a kernel. Natively all three come from one plain loop.
//!
//! The arguments `FIRST END` limit it to those cases. With a third, `rows`, each line is one row's.

type Out = [Slot; 8];
type Case = fn(&Row, u64, u64, &mut Out);

const BLANK: Out = [Slot { u128: [0] }; 8];

/// Cases that are inlined into one kernel.
struct Group {
    first: usize,
    end: usize,
    launch: fn(&Grid),
}

/// A lane for each row of each case from `first` on.
struct Grid {
    first: usize,
    lanes: usize,
    outs: *mut Out,
    /// A panic cancels the lanes that have not started, so the grid is launched until all have.
    started: *mut bool,
}

// SAFETY: each lane writes its own output and flag.
unsafe impl Sync for Grid {}

macro_rules! kernel {
    ($($number:literal $case:ident)*) => {
        |grid: &Grid| {
            #[cfg(target_os = "cuda")]
            gpustd::par::launch((grid.lanes / 32) as u32, 32, |lane| {
                let (index, r) = (lane.index(), &ROWS[lane.index() % ROWS.len()]);
                // SAFETY: there is an output and a flag for each lane.
                let (out, started) = unsafe { (&mut *grid.outs.add(index), grid.started.add(index)) };
                if unsafe { started.replace(true) } {
                    return;
                }
                match grid.first + index / ROWS.len() {
                    $($number => $case(r, r.u64[0], r.u64[1], out),)*
                    _ => {}
                }
            })
            .unwrap()
        }
    };
}

#[inline(never)]
fn hash(words: &[u64]) -> u64 {
    let (mut hash, mut index) = (0_u64, words.len());
    while index > 0 {
        index -= 1;
        hash = (hash ^ hash >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ words[index];
    }
    hash
}

fn digest(out: &Out) -> u64 {
    // SAFETY: all of an output is initialised.
    hash(unsafe { transmute::<&Out, &[u64; 16]>(out) })
}

/// Runs the case and the row that `item` stands for. What was written before a panic counts.
#[inline(never)]
fn call(item: usize) -> u64 {
    let (case, r, mut out) = (CASES[item / ROWS.len()], &ROWS[item % ROWS.len()], BLANK);
    let _ = catch_unwind(AssertUnwindSafe(|| case(r, r.u64[0], r.u64[1], &mut out)));
    digest(&out)
}

#[cfg(not(target_os = "cuda"))]
fn run(first: usize, end: usize) -> [Vec<u64>; 3] {
    let digests: Vec<u64> = (first * ROWS.len()..end * ROWS.len()).map(call).collect();
    [digests.clone(), digests.clone(), digests]
}

#[cfg(target_os = "cuda")]
fn run(first: usize, end: usize) -> [Vec<u64>; 3] {
    use gpustd::par;

    let items = first * ROWS.len()..end * ROWS.len();
    let (mut in_threads, next) = (vec![0; items.len()], AtomicUsize::new(first));
    let slots: &[AtomicU64] = {
        // SAFETY: the vector is not otherwise used until the threads have ended.
        unsafe { std::slice::from_raw_parts(in_threads.as_mut_ptr().cast(), items.len()) }
    };
    let work = || {
        while let Some(case) = Some(next.fetch_add(1, Relaxed)).filter(|&case| case < end) {
            for item in case * ROWS.len()..(case + 1) * ROWS.len() {
                slots[item - items.start].store(call(item), Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });
    let mut outs: Vec<Out> = par::map(items.clone(), |_| BLANK);
    for group in GROUPS {
        let (from, to) = (group.first.max(first), group.end.min(end));
        if from < to {
            let mut started: Vec<bool> = vec![false; (to - from) * ROWS.len()];
            let grid = Grid {
                first: from,
                lanes: started.len(),
                started: started.as_mut_ptr(),
                outs: outs[(from - first) * ROWS.len()..].as_mut_ptr(),
            };
            while catch_unwind(AssertUnwindSafe(|| (group.launch)(&grid))).is_err() {}
        }
    }
    [in_threads, par::map(items, call), par::map(&outs, digest)]
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |at: usize, or: usize| arguments.get(at).map_or(or, |text| text.parse().unwrap());
    let (first, end) = (number(0, 0), number(1, CASES.len()));
    let per_line = if arguments.len() > 2 { 1 } else { ROWS.len() };
    std::panic::set_hook(Box::new(|_| {}));
    let places = run(first, end);
    let line = |at: usize| {
        places
            .each_ref()
            .map(|all| hash(&all[at * per_line..][..per_line]))
    };
    let count = places[0].len() / per_line;
    #[cfg(target_os = "cuda")]
    let lines = gpustd::par::map(0..count, line);
    #[cfg(not(target_os = "cuda"))]
    let lines = (0..count).map(line);
    for [thread, par, kernel] in lines {
        println!("{thread} {par} {kernel}");
    }
}

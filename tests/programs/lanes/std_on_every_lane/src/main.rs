//! 67,584 lanes each allocate, print, take one Mutex and catch a panic. Natively, as many threads do it
//! one after another, and the lines must be the same but for their order.
//@ unordered
use std::cell::OnceCell;
use std::collections::HashSet;
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{panic, thread};

const BLOCKS: u32 = 264;
const BLOCK: u32 = 256;

static DROPPED: AtomicUsize = AtomicUsize::new(0);

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        DROPPED.fetch_add(1, Relaxed);
    }
}

thread_local!(static LOCAL: OnceCell<Counted> = const { OnceCell::new() });

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let (sum, ids) = (Mutex::new(0), Mutex::new(Vec::new()));
    let work = |index: usize| {
        assert!(
            LOCAL.with(|local| local.set(Counted).is_ok()),
            "thread-locals are fresh"
        );
        let numbers: Vec<usize> = black_box((0..index % 97).map(|n| n * index).collect());
        let caught = panic::catch_unwind(|| {
            let _guard = Counted;
            panic!("panic {}", numbers.iter().sum::<usize>())
        });
        println!(
            "lane {index} caught {}",
            caught.unwrap_err().downcast::<String>().unwrap()
        );
        *sum.lock().unwrap() += index;
        if index.is_multiple_of(16) {
            ids.lock().unwrap().push(thread::current().id());
        }
    };
    if cfg!(target_os = "cuda") {
        gpustd::par::launch(BLOCKS, BLOCK, |lane| work(lane.index())).unwrap();
    } else {
        for index in 0..(BLOCKS * BLOCK) as usize {
            thread::scope(|scope| scope.spawn(|| work(index)).join().unwrap());
        }
    }
    let ids: HashSet<_> = ids.into_inner().unwrap().into_iter().collect();
    println!(
        "sum {}, {} ids, {DROPPED:?} drops",
        sum.into_inner().unwrap(),
        ids.len()
    );
}

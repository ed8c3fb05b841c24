//! A 16 MiB table, a 32 MiB static with one field set, and one that is both large and over-aligned.
//! As text they would be hundreds of megabytes of PTX.
use std::hint::black_box;
use std::sync::Mutex;

const WORDS: usize = 4 << 20;

static TABLE: [u32; WORDS] = {
    let mut table = [0x0102_0304; WORDS];
    table[77] = 5;
    table
};

struct Pool {
    cells: [u64; WORDS],
    next: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    cells: [0; WORDS],
    next: 1,
});

#[repr(C, align(4096))]
struct Pages(u8, [u8; 8 << 20], &'static str);

static PAGES: Pages = Pages(9, [0; 8 << 20], "end of the pages");
static TO_PAGES: &Pages = &PAGES;

static SOURCE: &[u8] = include_bytes!("../../../LICENSE-APACHE");
static COPIES: [[u8; SOURCE.len()]; 16] = [*include_bytes!("../../../LICENSE-APACHE"); 16];

thread_local! {
    static LOCAL: [u8; 70_000] = const { [3; 70_000] };
}

fn main() {
    // The first two can be folded, and must not be folded to the zeros that stand in for them.
    println!("{} {} {}", TABLE[76], TABLE[77], black_box(&TABLE)[77]);
    let sample = black_box(&TABLE).iter().rev().step_by(1021);
    println!("{}", sample.map(|&word| u64::from(word)).sum::<u64>());

    let mut pool = POOL.lock().unwrap();
    pool.cells[black_box(99)] = 3;
    let cells = [99, 100, WORDS - 1].map(|index| pool.cells[black_box(index)]);
    println!("{cells:?} {}", pool.next);

    let pages = *black_box(&TO_PAGES);
    let misplaced = std::ptr::from_ref(pages).addr() % 4096;
    println!(
        "{misplaced} {} {} {}",
        pages.0,
        pages.2,
        black_box(&PAGES).2
    );

    println!("{}", black_box(&COPIES).iter().all(|copy| copy == SOURCE));
    let local = || LOCAL.with(|bytes| black_box(bytes)[69_999]);
    println!("{} {}", local(), std::thread::spawn(local).join().unwrap());
}

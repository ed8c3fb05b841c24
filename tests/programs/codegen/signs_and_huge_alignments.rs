//! Negation and `abs` keep a NaN's bits, a shift into the sign extends correctly, and statics and
//! thread-locals get any alignment.
use std::cell::Cell;
use std::hint::black_box;

#[repr(align(4096))]
struct Page(Cell<u8>);

#[repr(align(16384))]
struct Wide([u8; 3]);

static WIDE: [Wide; 2] = [Wide([1, 2, 3]), Wide([4, 5, 6])];

static SECOND: &Wide = &WIDE[1];

thread_local! {
    static PAGE: Page = const { Page(Cell::new(9)) };
}

#[inline(never)]
fn widen(flag: bool) -> i64 {
    i64::from(-i32::from(flag) << 31)
}

fn main() {
    let (single, double) = black_box((
        f32::from_bits(0xff80_1234),
        f64::from_bits(0x7ff0_0000_0000_4321),
    ));
    println!(
        "{:x} {:x} {:x}",
        (-single).to_bits(),
        single.abs().to_bits(),
        single.copysign(black_box(1.0)).to_bits()
    );
    println!(
        "{:x} {:x} {:x}",
        (-double).to_bits(),
        double.abs().to_bits(),
        (-double.abs()).to_bits()
    );
    println!("{} {}", widen(black_box(true)), widen(black_box(false)));
    println!(
        "{} {:?}",
        black_box(&raw const WIDE).addr() % 16384,
        black_box(&WIDE)[1].0
    );
    println!("{:?}", black_box(&SECOND).0);
    let show = || {
        PAGE.with(|page| {
            println!(
                "{} {}",
                black_box(std::ptr::from_ref(page)).addr() % 4096,
                page.0.replace(1)
            )
        })
    };
    show();
    std::thread::spawn(show).join().unwrap();
}

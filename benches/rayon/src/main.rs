//! Plain rayon programs, which know nothing of a GPU. Each sample prints its checksum.

#[path = "../../parallel/src/allocator.rs"]
mod allocator;
#[path = "../../measure.rs"]
mod measure;
mod numbers;
mod texts;

use measure::{Case, repeat, time};

/// Makes its input of that many items, and returns the work that is timed.
type Program = fn(usize) -> Box<dyn Fn() -> u64>;

fn main() {
    let case = Case::from_arguments();
    let program: Program = match case.name.as_str() {
        "rayon_fractal" => numbers::fractal,
        "rayon_nearest" => numbers::nearest,
        "rayon_median" => numbers::median,
        "rayon_select" => numbers::select,
        "rayon_format" => texts::format,
        "rayon_regex" => texts::regex,
        "rayon_json" => texts::json,
        "rayon_count" => texts::count,
        other => panic!("there is no case {other}"),
    };
    let work: Box<dyn Fn() -> u64> = program(case.count);
    repeat(1, || {
        let mut checksum: u64 = 0;
        let taken = time(|| checksum = work());
        println!("{checksum}");
        taken
    });
}

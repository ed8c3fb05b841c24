//! rayon's results and guarantees, on the global pool, whose work runs on lanes.
//! An argument chooses one part.
//@ profile: release
//@ alone
//@ timeout: 180s
mod limits;
mod panics;
mod places;
mod results;
mod sorts;

pub fn mix(seed: usize) -> u64 {
    let seed = (seed as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (seed ^ seed >> 29).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 20
}

fn main() {
    let parts: [(&str, fn()); _] = [
        ("lanes", places::lanes),
        ("stated_pool", places::stated_pool),
        ("inside_par", places::inside_par),
        ("thread_index", places::thread_index),
        ("collects", results::collects),
        ("texts", results::texts),
        ("lengths", results::lengths),
        ("early_exit", results::early_exit),
        ("nested", results::nested),
        ("few_copies", results::few_copies),
        ("sorts", sorts::sorts),
        ("bad_orders", sorts::bad_orders),
        ("panics", panics::iterators),
        ("sort_panics", panics::sorts),
        ("large_frames", limits::large_frames),
        ("recursion", limits::recursion),
        ("scratch_memory", limits::scratch_memory),
        ("large_tables", limits::large_tables),
        ("waiting", limits::waiting),
        ("spinning", limits::spinning),
    ];
    let wanted = std::env::args().nth(1);
    for (name, part) in parts {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            let start = std::time::Instant::now();
            part();
            println!("{name} passed");
            eprintln!("{name}: {:?}", start.elapsed());
        }
    }
}

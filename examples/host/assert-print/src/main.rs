//! Kernels print as any Rust does, and a failed assertion comes back as an error.

use gpustd::device::Lane;
use gpustd::host::{Buffer, Device, Error, Result, Shape};

#[gpustd::kernel]
fn greet(lane: Lane) {
    let earlier: Vec<usize> = (0..lane.index()).collect();
    println!("hello from lane {}, after {earlier:?}", lane.index());
}

#[gpustd::kernel]
fn check_positive(lane: Lane, values: &[i32]) {
    let value = values[lane.index()];
    assert!(value > 0, "{value} is not positive");
    // The lane that panics does not hold the others up here.
    lane.sync_block();
}

fn main() -> Result<()> {
    greet::launch(Shape::new(1, 4)).wait()?;

    let mut values = vec![1; 256];
    values[70] = -3;
    let mut buffer = Buffer::from_slice(Device::get()?, &values)?;
    match check_positive::launch(Shape::new(4, 64), &buffer).wait() {
        Err(Error::Panic(panic)) => {
            assert_eq!(panic.message, "-3 is not positive");
            assert_eq!((&*panic.file, panic.line), (file!(), 15));
            assert_eq!((panic.block, panic.lane), (1, 6));
            println!("caught: {panic}");
        }
        other => panic!("expected a panic, not {other:?}"),
    }

    buffer.fill(1)?;
    check_positive::launch(Shape::new(4, 64), &buffer).wait()?;
    println!("assert-print: the next launch works");
    Ok(())
}

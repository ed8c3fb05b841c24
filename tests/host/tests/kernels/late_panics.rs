//! A panic shows what its lane saw, though a later launch has rewritten the buffer by the time that
//! the host looks.

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Shape};
use gpustd::{DeviceCopy, kernel};
use gpustd_host_tests::{assert_fails, device};

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(u32)]
enum Colour {
    Green = 1,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, u32)]
enum Cell {
    Colour(Colour),
    Number(u32),
}

#[kernel]
fn refuse_colours(cells: &[Cell]) {
    if let [Cell::Colour(colour), ..] = cells {
        panic!("found {:?}", *colour)
    }
}

#[kernel]
fn refuse_numbers(cells: &[Cell]) {
    if let [Cell::Number(number), ..] = cells {
        panic!("found {number}.")
    }
}

#[kernel]
fn overwrite_cells(mut cells: Disjoint<Cell>, number: u32) {
    if let Some(cell) = cells.get_mut() {
        *cell = Cell::Number(number);
    }
}

#[test]
fn a_message_is_not_changed_by_a_later_launch() {
    let one = || Shape::new(1, 1);
    let mut cells: Buffer<Cell> =
        Buffer::from_slice(device(), &[Cell::Colour(Colour::Green)]).unwrap();
    let colour = refuse_colours::launch(one(), &cells);
    let first = overwrite_cells::launch(one(), &mut cells, 1_u32 << 30);
    let number = refuse_numbers::launch(one(), &cells);
    let second = overwrite_cells::launch(one(), &mut cells, 5_u32);
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert_fails(colour.wait(), "found Green");
    assert_fails(number.wait(), "found 1073741824.");
    first.wait().and(second.wait()).unwrap();
}

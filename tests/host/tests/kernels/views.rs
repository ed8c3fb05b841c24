//! Parts of a buffer, and memory of another library.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gpustd::device::Chunks;
use gpustd::host::{Buffer, Device, Operation, PinnedBuffer, Shape, Slice, ViewMut};
use gpustd::kernel;
use gpustd_host_tests::{assert_fails, device};

use crate::by_name::gather;
use crate::streams::{add_later, filled, streams};

fn counting(len: u32) -> Buffer<u32> {
    Buffer::from_slice(device(), &Vec::from_iter(0..len)).unwrap()
}

#[kernel]
fn reverse_runs(mut runs: Chunks<u32>) {
    runs.get_mut().reverse();
}

#[test]
fn a_kernel_sees_only_its_view() {
    let (input, mut output) = (counting(8), counting(8));
    let (from, mut to) = (input.view(5..).unwrap(), output.view_mut(1..=3).unwrap());
    gather::launch(Shape::new(1, 32), 10, &from, &mut to)
        .detach()
        .unwrap();
    assert_eq!(to.view(1..).unwrap().to_vec().unwrap(), [60, 70]);
    let last: &mut Slice<u32> = &mut output.view_mut(4..).unwrap();
    reverse_runs::launch(Shape::new(1, 32), (last, 2))
        .detach()
        .unwrap();
    assert_eq!(output.to_vec().unwrap(), [0, 50, 60, 70, 5, 4, 7, 6]);
}

#[test]
fn one_half_of_a_buffer_is_read_while_the_other_is_written() {
    let mut buffer = counting(6);
    let (left, mut right) = buffer.split_at_mut(3).unwrap();
    gather::launch(Shape::new(1, 32), 2, &left, &mut right)
        .detach()
        .unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [0, 1, 2, 0, 2, 4]);
}

#[test]
fn a_bad_range_is_an_error_with_its_numbers() {
    let mut buffer = counting(8);
    assert_fails(buffer.view(3..9), "3..9 from 8 elements");
    let (start, end) = (5, 4);
    assert_fails(buffer.view_mut(start..end), "5..4 from 8 elements");
    assert_fails(buffer.view(..=usize::MAX), "0..18446744073709551616");
    assert_fails(buffer.split_at_mut(9), "0..9 from 8 elements");
    assert_fails(buffer.chunks_mut(0), "8 elements into chunks of 0");
    assert_eq!(buffer.view(8..).unwrap().to_vec().unwrap(), []);
}

#[test]
fn views_are_filled_copied_and_sorted() {
    let ([stream, _], mut buffer) = (streams(), counting(10));
    let mut chunks: Vec<ViewMut<u32>> = buffer.chunks_mut(3).unwrap().collect();
    let [first, second, third, last] = &mut chunks[..] else {
        panic!("{chunks:?}");
    };
    first.copy_from(&[30, 10, 20]).unwrap();
    stream.copy(first, second).detach().unwrap();
    second.sort().unwrap();
    third.scan(Operation::Sum).unwrap();
    last.fill(99).unwrap();
    let mut pinned = PinnedBuffer::filled(device(), 0, 3).unwrap();
    stream.download(third, &mut pinned).detach().unwrap();
    assert_eq!(*pinned, [6, 13, 21]);
    assert_eq!(
        buffer.to_vec().unwrap(),
        [30, 10, 20, 10, 20, 30, 6, 13, 21, 99]
    );
}

#[test]
fn views_that_overlap_are_ordered_between_streams() {
    let ([first, second], ones, mut buffer) = (streams(), filled(1), filled(0));
    let on = |stream| Shape::new(1, 32).on(stream);
    add_later::launch(on(&first), 50, &ones, &mut buffer.view_mut(..600).unwrap())
        .detach()
        .unwrap();
    // More views than are told apart, none of which touches the last launch's.
    for mut one in buffer.view_mut(..100).unwrap().chunks_mut(1).unwrap() {
        gather::launch(on(&first), 3, &ones, &mut one)
            .detach()
            .unwrap();
    }
    gather::launch(on(&second), 7, &ones, &mut buffer.view_mut(599..).unwrap())
        .detach()
        .unwrap();
    assert_eq!(
        buffer.to_vec().unwrap(),
        [&[3; 100][..], &[1; 499], &[7; 401]].concat()
    );
}

static ARRIVED: AtomicU32 = AtomicU32::new(0);

#[kernel]
fn meet_the_other(half: &[AtomicU32]) {
    let start = Instant::now();
    ARRIVED.fetch_add(1, Relaxed);
    while ARRIVED.load(Relaxed) < 2 && start.elapsed().as_secs() < 5 {
        std::thread::sleep(Duration::from_millis(1));
    }
    half[0].store(ARRIVED.load(Relaxed), Relaxed);
}

#[test]
fn views_that_do_not_overlap_are_written_at_the_same_time() {
    let (streams, mut buffer) = (streams(), counting(2));
    for (stream, mut half) in streams.iter().zip(buffer.chunks_mut(1).unwrap()) {
        meet_the_other::launch(Shape::new(1, 1).on(stream), &mut half)
            .detach()
            .unwrap();
    }
    assert_eq!(buffer.to_vec().unwrap(), [2, 2]);
}

#[test]
fn an_unaligned_view_is_copied_behind_a_kernel_that_uses_std() {
    let ([stream, _], ones, mut sums) = (streams(), filled(1), filled(0));
    let bytes: Vec<u8> = (0..100_000).map(|index| (index % 251) as u8).collect();
    let from = Buffer::from_slice(device(), &bytes).unwrap();
    let mut to = Buffer::filled(device(), 255_u8, 100_000).unwrap();
    add_later::launch(Shape::new(1, 32).on(&stream), 50, &ones, &mut sums)
        .detach()
        .unwrap();
    let (part, mut place) = (from.view(3..).unwrap(), to.view_mut(1..99_998).unwrap());
    stream.copy(&part, &mut place).detach().unwrap();
    assert!(to.to_vec().unwrap() == [&[255], &bytes[3..], &[255; 2]].concat());
}

#[test]
fn elements_are_copied_to_another_device_and_back() {
    let buffer = counting(8);
    let there = buffer
        .view(2..5)
        .unwrap()
        .to_buffer(Device::open("cpu").unwrap())
        .unwrap();
    assert!(!there.device().is_gpu());
    assert_eq!(
        there.to_buffer(device()).unwrap().to_vec().unwrap(),
        [2, 3, 4]
    );
}

#[test]
fn a_foreign_address_is_borrowed() {
    let (ones, foreign) = (filled(1), counting(4));
    // SAFETY: the first is refused. The second is within the buffer, which is not used until the launch ends.
    let borrow =
        |offset| unsafe { ViewMut::<u32>::from_raw_parts(device(), foreign.address() + offset, 2) };
    assert_fails(borrow(2), "2 elements that are aligned to 4 bytes");
    gather::launch(Shape::new(1, 32), 9, &ones, &mut borrow(4).unwrap())
        .wait()
        .unwrap();
    assert_eq!(foreign.to_vec().unwrap(), [0, 9, 9, 3]);
}

//! Ordering and lifetimes of work on streams.

use std::time::Duration;

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Error, PinnedBuffer, Shape, Stream};
use gpustd::kernel;
use gpustd_host_tests::device;

use crate::by_name::gather;

#[kernel]
pub fn add_later(milliseconds: u64, input: &[u32], mut output: Disjoint<u32>) {
    std::thread::sleep(Duration::from_millis(milliseconds));
    output.iter_mut().for_each(|(i, value)| *value += input[i]);
}

#[kernel]
pub fn nothing() {}

pub fn streams() -> [Stream; 2] {
    [(); 2].map(|()| Stream::new(device()).unwrap())
}

pub fn filled(value: u32) -> Buffer<u32> {
    Buffer::filled(device(), value, 1000).unwrap()
}

#[test]
fn a_forgotten_launch_keeps_its_buffers_and_is_waited_for() {
    let ([stream, _], input, mut output) = (streams(), filled(5), filled(1));
    std::mem::forget(add_later::launch(
        Shape::new(1, 32).on(&stream),
        100,
        &input,
        &mut output,
    ));
    drop((input, stream));
    // These would take the input's place if it had been freed.
    let others = [(); 8].map(|()| filled(99));
    assert_eq!(output.to_vec().unwrap(), [6; 1000]);
    drop(others);
}

#[test]
fn streams_wait_for_each_other_over_shared_buffers() {
    let ([first, second], ones, mut a, mut b) = (streams(), filled(1), filled(0), filled(0));
    let on = |stream| Shape::new(1, 32).on(stream);
    add_later::launch(on(&first), 50, &ones, &mut a)
        .detach()
        .unwrap();
    // It reads what the first writes, and the third overwrites what it reads.
    add_later::launch(on(&second), 50, &a, &mut b)
        .detach()
        .unwrap();
    gather::launch(on(&first), 7, &ones, &mut a)
        .detach()
        .unwrap();
    assert_eq!(
        (a.to_vec().unwrap(), b.to_vec().unwrap()),
        (vec![7; 1000], vec![1; 1000])
    );
}

#[test]
fn events_order_and_time_work() {
    let ([first, second], input, mut output) = (streams(), filled(1), filled(0));
    device().preload().unwrap();
    let start = first.record().unwrap();
    add_later::launch(Shape::new(1, 1).on(&first), 60, &input, &mut output)
        .detach()
        .unwrap();
    let end = first.record().unwrap();
    second.wait_for(&end).unwrap();
    nothing::launch(Shape::new(1, 1).on(&second))
        .wait()
        .unwrap();
    assert!(end.is_reached().unwrap());
    assert!(end.since(&start).unwrap() >= Duration::from_millis(55));
}

#[test]
fn pinned_buffers_copy_in_the_streams_order() {
    let ([stream, _], mut a, mut b, mut c) = (streams(), filled(0), filled(2), filled(0));
    let mut pinned = PinnedBuffer::from_slice(device(), &[3; 1000]).unwrap();
    stream.upload(&pinned, &mut a).detach().unwrap();
    add_later::launch(Shape::new(1, 32).on(&stream), 30, &a, &mut b)
        .detach()
        .unwrap();
    stream.copy(&b, &mut c).detach().unwrap();
    stream.download(&c, &mut pinned).detach().unwrap();
    assert_eq!(*pinned, [5; 1000]);

    let mut short = Buffer::filled(device(), 0, 999).unwrap();
    assert!(matches!(
        stream.upload(&pinned, &mut short).wait(),
        Err(Error::InvalidArguments(_))
    ));
    assert!(matches!(
        short.copy_from(&[1]),
        Err(Error::InvalidArguments(_))
    ));
}

#[test]
fn many_threads_queue_on_one_stream() {
    let ([stream, _], input) = (streams(), filled(1));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut output = filled(0);
                (0..100).for_each(|_| {
                    add_later::launch(Shape::new(1, 4).on(&stream), 0, &input, &mut output)
                        .detach()
                        .unwrap()
                });
                assert_eq!(output.to_vec().unwrap(), [100; 1000]);
            });
        }
    });
    stream.synchronize().unwrap();
}

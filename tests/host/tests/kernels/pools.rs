//! Buffers that are not filled first, and reusing their memory.

use gpustd::host::{Buffer, Error, Graph, Pool, Shape};
use gpustd_host_tests::device;

use crate::by_name::gather;
use crate::streams::{add_later, filled, streams};

#[test]
fn an_unfilled_buffer_holds_what_is_written_to_it() {
    let mut output = Buffer::unfilled(device(), 1000).unwrap();
    gather::launch(Shape::new(1, 32), 3, &filled(2), &mut output)
        .detach()
        .unwrap();
    assert_eq!(output.to_vec().unwrap(), [6; 1000]);
}

#[test]
fn memory_is_reused_at_once_and_its_next_work_waits() {
    let ([first, second], pool, ones, mut sums) =
        (streams(), Pool::new(device()), filled(1), filled(0));
    let on = |stream| Shape::new(1, 32).on(stream);
    let mut early = pool.unfilled(1000).unwrap();
    gather::launch(on(&first), 5, &ones, &mut early)
        .detach()
        .unwrap();
    add_later::launch(on(&first), 100, &early, &mut sums)
        .detach()
        .unwrap();
    let address = early.address();
    drop(early);

    let mut late = pool.unfilled(990).unwrap();
    assert_eq!(late.address(), address);
    assert_ne!(pool.unfilled::<u32>(990).unwrap().address(), address);
    gather::launch(on(&second), 8, &ones, &mut late)
        .detach()
        .unwrap();
    drop(pool);
    assert_eq!(late.to_vec().unwrap(), [8; 990]);
    assert_eq!(sums.to_vec().unwrap(), [5; 1000]);
}

#[test]
fn memory_that_a_graph_keeps_is_not_reused() {
    let (pool, mut output) = (Pool::new(device()), filled(0));
    let mut kept = pool.unfilled(1000).unwrap();
    kept.fill(4).unwrap();
    let mut graph =
        Graph::record(device(), |stream| stream.copy(&kept, &mut output).detach()).unwrap();
    drop(kept);
    pool.unfilled::<u32>(1000).unwrap().fill(9).unwrap();
    graph.launch(device().stream(), &mut output).wait().unwrap();
    assert_eq!(output.to_vec().unwrap(), [4; 1000]);
}

#[test]
fn a_size_that_no_device_has_is_an_error() {
    let pool = Pool::new(device());
    for len in [1 << 55, usize::MAX / 8, usize::MAX] {
        assert!(matches!(
            pool.unfilled::<u32>(len),
            Err(Error::OutOfMemory { .. })
        ));
    }
    assert!(pool.unfilled::<u32>(0).unwrap().is_empty());
}

//! Recording work, and replaying it.

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Error, Graph, PinnedBuffer, Shape, Stream};
use gpustd::kernel;
use gpustd_host_tests::{assert_fails, device};

use crate::by_name::{gather, store};
use crate::streams::{add_later, filled, nothing, streams};

fn on(stream: &Stream) -> Shape {
    Shape::new(1, 32).on(stream)
}

/// Each replay triples `now`.
fn tripling(now: &mut Buffer<u32>, next: &mut Buffer<u32>) -> Graph {
    let record = |stream: &Stream| {
        gather::launch(on(stream), 3, &*now, &mut *next).detach()?;
        stream.copy(next, now).detach()
    };
    Graph::record(device(), record).unwrap()
}

#[test]
fn recording_runs_nothing_and_each_replay_runs_all() {
    let (streams, mut now, mut next) = (streams(), filled(1), filled(0));
    let mut graph = tripling(&mut now, &mut next);
    assert_eq!(next.to_vec().unwrap(), [0; 1000]);
    for stream in streams.iter().cycle().take(7) {
        graph
            .launch(stream, (&mut next, &mut now))
            .detach()
            .unwrap();
    }
    assert_eq!(now.to_vec().unwrap(), [2187; 1000]);

    now.fill(2).unwrap();
    drop(next);
    graph.launch(&streams[0], &mut now).detach().unwrap();
    drop(graph);
    assert_eq!(now.to_vec().unwrap(), [6; 1000]);
}

#[test]
fn a_replay_needs_its_memory_lent() {
    let (mut now, mut next) = (filled(1), filled(0));
    let (mut graph, stream) = (tripling(&mut now, &mut next), device().stream());
    let writes = format!(
        "writes the buffer or array at {:#x}; pass `&mut`",
        now.address()
    );
    assert_fails(graph.launch(stream, (&now, &mut next)).wait(), &writes);
    assert_fails(graph.launch(stream, &mut next).wait(), "reads the buffer");
    let mut half = now.view_mut(..500).unwrap();
    assert_fails(
        graph.launch(stream, (&mut half, &mut next)).wait(),
        "reads the buffer",
    );
    graph
        .launch(stream, vec![&mut now, &mut next])
        .wait()
        .unwrap();
    assert_eq!(now.to_vec().unwrap(), [3; 1000]);
}

#[test]
fn a_graph_copies_from_the_host_and_back_around_a_kernel_that_uses_std() {
    let (mut input, mut sums) = (filled(0), filled(0));
    let mut pinned = PinnedBuffer::filled(device(), 0, 1000).unwrap();
    let record = |stream: &Stream| {
        stream.upload(&pinned, &mut input).detach()?;
        add_later::launch(on(stream), 5, &input, &mut sums).detach()?;
        stream.download(&sums, &mut pinned).detach()
    };
    let mut graph = Graph::record(device(), record).unwrap();
    drop((input, sums));
    for (added, sum) in [(2, 2), (5, 7), (1, 8)] {
        pinned.fill(added);
        graph
            .launch(device().stream(), &mut pinned)
            .detach()
            .unwrap();
        assert_eq!(*pinned, [sum; 1000]);
    }
}

#[kernel]
fn count_on_a_thread(mut counts: Disjoint<u32>) {
    let count = counts.get_mut().unwrap();
    let before = *count;
    *count = std::thread::spawn(move || before + 1).join().unwrap();
}

#[test]
fn a_recorded_kernel_starts_a_thread() {
    let mut counts = filled(0);
    let record = |stream: &Stream| {
        count_on_a_thread::launch(Shape::new(1, 1).on(stream), &mut counts).detach()
    };
    let mut graph = Graph::record(device(), record).unwrap();
    (0..5).for_each(|_| {
        graph
            .launch(device().stream(), &mut counts)
            .detach()
            .unwrap()
    });
    assert_eq!(counts.to_vec().unwrap()[..2], [5, 0]);
}

#[kernel]
fn fail_the_third_time(table: &[u32], mut counts: Disjoint<u32>) {
    if let Some(count) = counts.get_mut() {
        *count += 1;
        *count += table[usize::from(*count == 3) * 5000];
    }
}

#[test]
fn a_panic_fails_only_its_own_replay() {
    let (zeros, mut counts) = (filled(0), Buffer::filled(device(), 0, 1).unwrap());
    let record = |stream: &Stream| {
        nothing::launch(on(stream)).detach()?;
        fail_the_third_time::launch(on(stream), &zeros, &mut counts).detach()
    };
    let mut graph = Graph::record(device(), record).unwrap();
    let replays = [(); 6].map(|()| graph.launch(device().stream(), (&zeros, &mut counts)));
    let results = replays.map(|replay| replay.wait());
    assert_eq!(
        results.each_ref().map(Result::is_ok),
        [true, true, false, true, true, true]
    );
    let Err(Error::Panic(panic)) = &results[2] else {
        panic!("{results:?}");
    };
    assert_eq!(panic.kernel, "fail_the_third_time");
    assert!(panic.message.contains("the index is 5000"), "{panic}");
}

#[test]
fn what_cannot_be_recorded_is_refused() {
    let refused = |work: &dyn Fn(&Stream) -> Result<(), Error>, text| {
        assert_fails(Graph::record(device(), work), text)
    };
    refused(
        &|stream| nothing::launch(on(stream)).wait(),
        "cannot wait for a launch",
    );
    refused(&|stream| stream.synchronize(), "cannot wait for the stream");
    refused(&|stream| stream.record().map(drop), "cannot make an event");
    refused(
        &|stream| stream.wait_for(&device().stream().record()?),
        "cannot wait for an event",
    );
    refused(
        &|stream| {
            Graph::record(device(), |_| Ok(()))?
                .launch(stream, ())
                .detach()
        },
        "cannot launch another graph",
    );
    refused(
        &|stream| nothing::launch(Shape::new(1, 0).on(stream)).detach(),
        "the block's x is 0",
    );

    let mut kept = None;
    let mut empty = Graph::record(device(), |stream| {
        kept = Some(stream.clone());
        Ok(())
    })
    .unwrap();
    empty.launch(device().stream(), ()).wait().unwrap();
    assert_fails(
        nothing::launch(on(&kept.unwrap())).detach(),
        "that has ended",
    );
}

#[test]
fn an_unsafe_kernel_needs_an_unsafe_recording() {
    let mut target = filled(0);
    // SAFETY: the buffer is not empty, at any replay.
    let mut graph = unsafe {
        let mut record =
            |stream: &Stream| store::launch(Shape::new(1, 1).on(stream), 7, &mut target).detach();
        assert_fails(
            Graph::record(device(), &mut record),
            "`store` is not a safe kernel",
        );
        Graph::record_unchecked(device(), record).unwrap()
    };
    graph.launch(device().stream(), &mut target).wait().unwrap();
    assert_eq!(target.to_vec().unwrap()[..2], [7, 0]);
}

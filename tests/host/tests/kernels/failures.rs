//! A panic fails its launch alone. Anything worse loses the device, and the host goes on.

use std::hint::black_box;
use std::process::Command;
use std::time::Duration;

use gpustd::device::Lane;
use gpustd::host::{Buffer, Error, PinnedBuffer, Shape, Stream};
use gpustd::{gpu, kernel};
use gpustd_host_tests::{assert_fails, device, require_gpu};

const LINE: u32 = line!() + 7;

#[kernel]
fn fail_with_std(lane: Lane, culprit: usize) {
    let text = black_box(format!("lane {}", lane.index()));
    lane.sync_block();
    if lane.index() == culprit {
        panic!("{text} gives up");
    }
    lane.sync_block();
    lane.shuffle(0, 0);
}

#[test]
fn a_panic_frees_barriers_and_the_next_launch_works() {
    for _ in 0..3 {
        let Err(Error::Panic(panic)) = fail_with_std::launch(Shape::new(40, 96), 200).wait() else {
            panic!("no panic")
        };
        assert_eq!(
            (&*panic.message, panic.line, panic.block, panic.lane),
            ("lane 200 gives up", LINE, 2, 8)
        );
        assert!(panic.file.ends_with("tests/kernels/failures.rs"), "{panic}");
        fail_with_std::launch(Shape::new(40, 96), usize::MAX)
            .wait()
            .unwrap();
    }
}

#[test]
fn each_queued_launch_gets_its_own_result() {
    let stream = Stream::new(device()).unwrap();
    let (input, mut output) = (
        Buffer::filled(device(), 1, 10).unwrap(),
        Buffer::filled(device(), 0, 11).unwrap(),
    );
    let shape = || Shape::new(1, 32).on(&stream);
    let good = fail_with_std::launch(shape(), usize::MAX);
    let bad = crate::by_name::gather::launch(shape(), 1, &input, &mut output);
    fail_with_std::launch(shape(), 3).detach().unwrap();
    fail_with_std::launch(shape(), usize::MAX).wait().unwrap();
    assert_fails(bad.wait(), "the len is 10 but the index is 10");
    good.wait().unwrap();
    assert_fails(stream.synchronize(), "lane 3 gives up");
    stream.synchronize().unwrap();
}

fn recurse(depth: u64) -> u64 {
    let frame = black_box([depth; 64]);
    if depth == u64::MAX {
        0
    } else {
        recurse(depth + 1) + black_box(&frame)[1]
    }
}

#[kernel]
unsafe fn ruin(how: u8) {
    println!("last words");
    match how {
        // SAFETY: none; this is the wild pointer under test.
        0 => unsafe { (black_box(64_usize) as *mut u32).write_volatile(1) },
        1 => std::process::abort(),
        2 => std::process::exit(3),
        _ => _ = black_box(recurse(0)),
    }
}

#[kernel]
fn nap() {
    std::thread::sleep(Duration::from_millis(1500));
}

/// Once the nap ends, the copies behind it run, though the host has given them up.
fn exit_while_copies_wait() -> Result<(), Error> {
    let (slow, other) = (Stream::new(device())?, Stream::new(device())?);
    let mut buffer = Buffer::from_slice(device(), &[8_u32, 9])?;
    let mut target = PinnedBuffer::filled(device(), 0_u32, 2)?;
    let mut source = PinnedBuffer::from_slice(device(), &[1_u32, 2])?;
    nap::launch(Shape::new(1, 1).on(&slow)).detach()?;
    slow.download(&buffer, &mut target).detach()?;
    slow.upload(&source, &mut buffer).detach()?;
    // SAFETY: this way of ruining the device is safe.
    let result = unsafe { ruin::launch(Shape::new(1, 1).on(&other), 2) }.wait();

    let borrowed: &[u32] = &target;
    let before = black_box(borrowed).to_vec();
    std::thread::sleep(Duration::from_millis(2000));
    assert_eq!(black_box(borrowed), before);
    source[0] = 5;
    assert_eq!(*source, [5, 2]);
    result
}

/// Runs in a process of its own, as the device stays lost.
#[test]
#[ignore = "the tests below run it"]
fn lose_the_device() {
    let Ok(how) = std::env::var("LOSE_DEVICE_BY") else {
        panic!("the tests below set LOSE_DEVICE_BY")
    };
    let buffer = Buffer::filled(device(), 0_u8, 1).unwrap();
    // SAFETY: none; these ruin the device on purpose.
    let result = unsafe {
        match how.as_str() {
            "trap" => gpu::custom("stop")
                .ptx(crate::by_name::FOREIGN)
                .prepare()
                .unwrap()
                .launch_unchecked(()),
            "copying" => exit_while_copies_wait(),
            "ptx" => gpu::launch::<u32>("reverse_bits", 1, 1).map(drop),
            number => ruin::launch(Shape::new(1, 1), number.parse::<u8>().unwrap()).wait(),
        }
    };
    let Err(Error::DeviceLost(cause)) = result else {
        panic!("{result:?}")
    };
    println!("cause: {cause}");
    assert_eq!(buffer.to_vec(), Err(Error::DeviceLost(cause)));
}

fn assert_lost(how: &str, device: &str, texts: &[&str]) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--ignored", "--nocapture", "lose_the_device"]);
    let output = child
        .env("LOSE_DEVICE_BY", how)
        .env("GPUSTD_DEVICE", device)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && texts.iter().all(|text| printed.contains(text)),
        "{output:?}"
    );
}

#[test]
fn a_fault_loses_the_device_and_names_its_cause() {
    let id = &device().info().id;
    assert_lost("0", id, &["invalid address", "last words"]);
    assert_lost("1", id, &["a kernel aborted", "last words"]);
    assert_lost("2", id, &["process::exit(3)"]);
    assert_lost("3", id, &["GPUSTD_LANE_STACK_SIZE"]);
    assert_lost(
        "ptx",
        "cpu",
        &["inline PTX, which the cpu device cannot run"],
    );
}

#[test]
fn a_borrowed_pinned_buffer_does_not_change_after_the_device_is_lost() {
    assert_lost("copying", &device().info().id, &["process::exit(3)"]);
}

#[test]
#[ignore = "it needs a GPU"]
fn gpu_only_a_foreign_trap_loses_the_device() {
    require_gpu();
    assert_lost("trap", &device().info().id, &["a trap"]);
}

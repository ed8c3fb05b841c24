//! Nothing that the host does meanwhile holds up a kernel that waits for the driver.

use std::fs::{self, File};
use std::io::Read;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, process, thread};

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, PinnedBuffer, Shape, Stream};
use gpustd::kernel;
use gpustd_host_tests::device;

/// One test takes all the streams that are kept ready, and another needs one.
static READY_STREAMS: Mutex<()> = Mutex::new(());

#[kernel]
fn answer_from_a_thread(mut output: Disjoint<u32>) {
    thread::sleep(Duration::from_millis(200));
    *output.get_mut().unwrap() = thread::spawn(|| 42).join().unwrap();
}

#[test]
fn streams_are_made_while_a_kernel_is_about_to_start_a_thread() {
    let _all = READY_STREAMS.lock();
    let mut output = Buffer::filled(device(), 0_u32, 1).unwrap();
    let launch = answer_from_a_thread::launch(Shape::new(1, 1), &mut output);
    let streams: Result<Vec<_>, _> = (0..200).map(|_| Stream::new(device())).collect();
    launch.wait().unwrap();
    assert_eq!(streams.unwrap().len(), 200);
    assert_eq!(output.to_vec().unwrap(), [42]);
}

#[kernel]
fn wait_for_file(name: &[u8]) {
    let start = Instant::now();
    while !fs::exists(str::from_utf8(name).unwrap()).unwrap() {
        assert!(start.elapsed().as_secs() < 20, "the host is stuck");
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn streams_come_and_go_while_a_kernel_waits_for_the_host() {
    let _one = READY_STREAMS.lock();
    let path = env::temp_dir().join(format!("gpustd-streams-{}", process::id()));
    let name = Buffer::from_slice(device(), path.to_str().unwrap().as_bytes()).unwrap();
    let source = PinnedBuffer::from_slice(device(), &[1_u8, 2, 3]).unwrap();
    let mut target = Buffer::filled(device(), 0_u8, 3).unwrap();
    let launch = wait_for_file::launch(Shape::new(1, 1), &name);
    for _ in 0..200 {
        let stream = Stream::new(device()).unwrap();
        stream.upload(&source, &mut target).wait().unwrap();
    }
    fs::write(&path, "").unwrap();
    launch.wait().unwrap();
    fs::remove_file(&path).unwrap();
    assert_eq!(target.to_vec().unwrap(), [1, 2, 3]);
}

/// It moves enough, both ways, to use each of the streams that the host serves it with.
#[kernel]
fn move_data_and_mark(mut bytes: Disjoint<u8>) {
    thread::sleep(Duration::from_millis(5));
    let mut data = vec![1_u8; 1 << 19];
    for _ in 0..15 {
        fs::write("/dev/null", &data).unwrap();
    }
    let mut zeros = File::open("/dev/zero").unwrap();
    for _ in 0..15 {
        zeros.read_exact(&mut data).unwrap();
    }
    *bytes.get_mut().unwrap() = 200 + data[9];
}

#[test]
fn copies_are_queued_behind_a_kernel_that_moves_data() {
    for len in [1, 15, 16, 17, 4099, 1 << 20, (5 << 20) + 3] {
        let [first, second] = [(); 2].map(|()| Stream::new(device()).unwrap());
        let mut expected: Vec<u8> = (0..len).map(|i| (i % 199) as u8).collect();
        let source = PinnedBuffer::from_slice(device(), &expected).unwrap();
        let [mut marked, mut restored] =
            [(); 2].map(|()| PinnedBuffer::filled(device(), 255_u8, len).unwrap());
        let mut buffer = Buffer::from_slice(device(), &expected).unwrap();
        let mut copy = Buffer::filled(device(), 255_u8, len).unwrap();
        let mark = |buffer: &mut Buffer<u8>| {
            move_data_and_mark::launch(Shape::new(1, 1).on(&first), buffer)
                .detach()
                .unwrap();
        };

        mark(&mut buffer);
        first.download(&buffer, &mut marked).detach().unwrap();
        mark(&mut buffer);
        second.upload(&source, &mut buffer).detach().unwrap();
        second.copy(&buffer, &mut copy).detach().unwrap();
        first.download(&copy, &mut restored).wait().unwrap();

        assert!(*restored == *expected, "{len}");
        expected[0] = 200;
        assert!(*marked == *expected, "{len}");
    }
}

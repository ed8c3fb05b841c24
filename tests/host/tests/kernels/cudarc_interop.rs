//! cuBLAS works on a kernel's data, on the kernel's stream.

use std::time::{Duration, Instant};

use cudarc::cublas::{Asum, AsumConfig, CudaBlas};
use cudarc::driver::sys::CUgraphInstantiate_flags;
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Shape, Slice, Stream};
use gpustd_host_tests::{assert_fails, device, require_gpu};

use crate::streams::{add_later, filled, nothing, streams};

#[gpustd::kernel]
fn add_index(mut values: Disjoint<f32>) {
    values.iter_mut().for_each(|(i, value)| *value += i as f32);
}

#[test]
#[ignore = "it needs a GPU"]
fn gpu_only_cublas_shares_buffers_and_streams() {
    require_gpu();
    let theirs = device().stream().to_cudarc().unwrap();
    let ours = Stream::from_cudarc(theirs.context().new_stream().unwrap()).unwrap();
    let mut buffer = Buffer::from_cudarc(theirs.clone_htod(&[1.0_f32; 100]).unwrap()).unwrap();
    add_index::launch(Shape::cover(100, 32).on(&ours), &mut buffer)
        .detach()
        .unwrap();

    let (slice, mut sum) = (buffer.into_cudarc(&theirs).unwrap(), 0.0_f32);
    let blas = CudaBlas::new(theirs).unwrap();
    // SAFETY: the slice has 100 elements.
    unsafe { blas.asum(AsumConfig { n: 100, incx: 1 }, &slice, &mut sum) }.unwrap();
    assert_eq!(sum, 5050.0);
}

#[test]
#[ignore = "it needs a GPU"]
fn gpu_only_cudarcs_later_work_follows_ours_on_a_borrowed_slice() {
    require_gpu();
    let ([theirs, ours], mut sums) = (streams(), filled(1));
    let (theirs, on) = (theirs.to_cudarc().unwrap(), || Shape::new(1, 32).on(&ours));
    let mut slice = theirs.clone_htod(&[2_u32; 1000]).unwrap();
    Slice::with_cudarc(&slice, |twos| {
        add_later::launch(on(), 50, twos, &mut sums).detach()
    })
    .unwrap();
    theirs.memset_zeros(&mut slice).unwrap();
    Slice::with_cudarc_mut(&mut slice, |zeros| {
        add_later::launch(on(), 50, &sums, zeros).detach()
    })
    .unwrap();
    assert_eq!(theirs.clone_dtoh(&slice).unwrap(), [3; 1000]);
}

#[test]
#[ignore = "it needs a GPU"]
fn gpu_only_a_stream_that_cudarc_captures_refuses_our_work_and_the_device_goes_on() {
    require_gpu();
    let [stream, _] = streams();
    let (theirs, launch) = (stream.to_cudarc().unwrap(), || {
        nothing::launch(Shape::new(1, 1).on(&stream)).wait()
    });
    launch().unwrap();
    theirs.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    assert_fails(launch(), "`Graph::record`");
    assert_fails(stream.record(), "`Graph::record`");
    theirs.end_capture(CUgraphInstantiate_flags(0)).unwrap();
    launch().unwrap();
}

fn median(mut launch: impl FnMut()) -> Duration {
    let mut times = [(); 5001].map(|()| {
        let start = Instant::now();
        launch();
        start.elapsed()
    });
    *times.select_nth_unstable(2500).1
}

#[test]
#[ignore = "a timing, which needs a GPU to itself"]
fn a_launch_costs_little_more_than_cudas_own() {
    let stream = device().stream().to_cudarc().unwrap();
    let ptx = c".version 8.3\n.target sm_70\n.address_size 64\n.visible .entry empty() { ret; }";
    // SAFETY: the context is current, and the kernel has no parameters.
    let theirs = unsafe {
        use cudarc::driver::result;
        stream.context().bind_to_thread().unwrap();
        let module = result::module::load_data(ptx.as_ptr().cast()).unwrap();
        let empty = result::module::get_function(module, c"empty".to_owned()).unwrap();
        device().preload().unwrap();
        median(|| {
            result::launch_kernel(empty, (1, 1, 1), (1, 1, 1), 0, stream.cu_stream(), &mut [])
                .unwrap();
            result::stream::synchronize(stream.cu_stream()).unwrap();
        })
    };
    let ours = median(|| nothing::launch(Shape::new(1, 1)).wait().unwrap());
    println!("launch and wait: {ours:.2?}, against {theirs:.2?} through the driver");
    assert!(ours < theirs.mul_f64(1.2));
}

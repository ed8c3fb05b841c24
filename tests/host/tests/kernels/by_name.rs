//! The `gpu` module.

use gpustd::device::Disjoint;
use gpustd::host::{Buffer, Device, Error, Shape};
use gpustd::{gpu, kernel};
use gpustd_host_tests::{assert_fails, device, require_gpu};

gpu::embed!("with-std");
gpu::embed!("without-std");

#[kernel]
pub fn gather(factor: u32, input: &[u32], mut output: Disjoint<u32>) {
    for (i, value) in output.iter_mut() {
        *value = factor.wrapping_mul(input[i]);
    }
}

#[kernel]
pub unsafe fn store(value: u32, target: *mut u32) {
    // SAFETY: the caller passes a buffer that is not empty.
    unsafe { target.write(value) };
}

/// As nvcc writes `extern "C" __global__ void fill(unsigned *out, unsigned value)`.
pub const FOREIGN: &str = "
.version 8.3
.target sm_70
.address_size 64
.visible .entry fill(.param .u64 out, .param .u32 value) {
    .reg .b32 %r<3>; .reg .b64 %rd<4>;
    ld.param.u64 %rd1, [out]; ld.param.u32 %r1, [value]; mov.u32 %r2, %tid.x;
    mul.wide.u32 %rd2, %r2, 4; add.s64 %rd3, %rd1, %rd2; st.u32 [%rd3], %r1;
    ret;
}
.visible .entry stop() { trap; }";

#[test]
fn a_hand_written_kernel_with_std() {
    assert_fails(
        gpu::launch::<u32>("everything", 1, 1),
        "use `launch_unchecked`",
    );
    // SAFETY: one lane writes one value.
    assert_eq!(
        unsafe { gpu::launch_unchecked::<u32>("everything", 1, 1) }.unwrap(),
        [5051]
    );
    let path = std::env::temp_dir().join(format!("gpustd-everything-{}", std::process::id()));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "5050");
    std::fs::remove_file(path).unwrap();
}

#[test]
fn a_safe_kernel_from_a_crate_without_std() {
    let found: Vec<u32> = gpu::launch("neighbours", 50, 32).unwrap();
    assert!(found.into_iter().eq((0..50).map(|i| i ^ 1)));
}

#[test]
fn the_recorded_signature_is_checked() {
    let kernel = gpu::custom("gather")
        .threads(32)
        .elements(3)
        .prepare()
        .unwrap();
    let (input, floats) = (
        kernel.upload(&[1_u32, 2, 3]).unwrap(),
        kernel.upload(&[1_f32; 3]).unwrap(),
    );
    let mut output = kernel.output::<u32>().unwrap();
    let signature = "`gather(factor: u32, input: &[u32], output: Disjoint<u32>)`";
    assert_fails(
        kernel.launch((2_u32, &input)),
        &format!("{signature} takes 3 arguments, and was given 2"),
    );
    assert_fails(
        kernel.launch((2_i32, &input, &mut output)),
        "`i32` as argument 1",
    );
    assert_fails(
        kernel.launch((2_u32, &floats, &mut output)),
        "as argument 2",
    );
    assert_fails(kernel.launch((2_u32, &input, &output)), "as argument 3");
    kernel.launch((2_u32, &input, &mut output)).unwrap();
    assert_eq!(kernel.download(&output).unwrap(), [2, 4, 6]);
}

/// Modules whose items are spelled alike, and differ in a constant.
macro_rules! twins {
    ($($module:ident = $first:literal),*) => {$(
        mod $module {
            const FIRST: u32 = $first;

            #[derive(Clone, Copy, gpustd::DeviceCopy)]
            #[repr(u32)]
            pub enum Mode {
                Only = FIRST,
            }

            #[derive(Clone, Copy, gpustd::DeviceCopy)]
            #[repr(C)]
            pub struct Modes(pub [Mode; 1]);

            #[gpustd::kernel]
            pub fn twin(modes: Modes, mut output: gpustd::device::Disjoint<u32>) {
                *output.get_mut().unwrap() = modes.0[0] as u32;
            }
        }
    )*};
}
twins!(small = 1, large = 70_001);

#[test]
fn kernels_of_one_name_are_told_apart_by_their_paths() {
    let mut output = Buffer::filled(device(), 0, 1).unwrap();
    let launch = small::twin::launch(
        Shape::new(1, 1),
        small::Modes([small::Mode::Only]),
        &mut output,
    );
    launch.wait().unwrap();
    assert_eq!(output.to_vec().unwrap(), [1]);
    let by_text = gpu::custom("twin").ptx(large::twin::PTX_STR);
    for kernel in [gpu::custom("large::twin"), by_text] {
        output.fill(0).unwrap();
        let arguments = (large::Modes([large::Mode::Only]), &mut output);
        kernel.prepare().unwrap().launch(arguments).unwrap();
        assert_eq!(output.to_vec().unwrap(), [70_001]);
    }
    assert_ne!(small::twin::PTX_STR, large::twin::PTX_STR);
    assert_fails(
        gpu::run("twin"),
        "kernels::by_name::large::twin, kernels::by_name::small::twin",
    );
    assert_fails(gpu::run("arge::twin"), "there is no kernel");
}

#[test]
fn enums_are_told_apart_by_the_values_of_their_discriminants() {
    let kernel = gpu::custom("small::twin").prepare().unwrap();
    let arguments = (
        large::Modes([large::Mode::Only]),
        &mut kernel.output::<u32>().unwrap(),
    );
    assert_fails(kernel.launch(arguments), "as argument 1");
}

#[test]
fn an_unsafe_kernel_needs_an_unsafe_launch() {
    let mut target = Buffer::filled(device(), 0, 1).unwrap();
    assert_fails(
        gpu::custom("store")
            .prepare()
            .unwrap()
            .launch((1_u32, &mut target)),
        "not a safe",
    );
    // SAFETY: the buffer is not empty.
    unsafe { store::launch(Shape::new(1, 1), 9, &mut target) }
        .wait()
        .unwrap();
    assert_eq!(target.to_vec().unwrap(), [9]);
}

#[test]
fn bad_names_shapes_images_and_devices_are_errors() {
    let Err(Error::UnknownKernel { known, .. }) = gpu::run("gahter") else {
        panic!("it ran")
    };
    assert!(
        ["everything", "gather"]
            .iter()
            .all(|name| known.iter().any(|known| known == name))
    );
    assert_fails(
        gpu::custom("gather").threads(0).prepare(),
        "the block's x is 0",
    );
    for (shape, text) in [
        (Shape::new(0, 1), "the grid's x is 0"),
        (Shape::new((1, 70_000), 1), "the grid's y is 70000"),
        (Shape::new(1, (64, 32)), "2048 lanes"),
        (Shape::new((1 << 30, 1 << 15, 1 << 15), 16), "2^64 lanes"),
        (Shape::cover(usize::MAX, 1), "the grid's x"),
        (Shape::new(1, 1).shared_bytes(1 << 20), "shared memory"),
    ] {
        let mut buffer = Buffer::filled(device(), 0, 1).unwrap();
        let input = Buffer::filled(device(), 0, 1).unwrap();
        assert_fails(gather::launch(shape, 1, &input, &mut buffer).wait(), text);
    }
    assert_fails(
        gpu::custom("k").image(b"not an image").prepare(),
        "the image",
    );
    assert_fails(
        gpu::custom("k").ptx(FOREIGN).prepare(),
        "the kernels are: fill, stop",
    );
    assert_fails(Device::open("tpu"), "`cuda`, `cuda:N` or `cpu`");
    assert!(matches!(
        Buffer::filled(device(), 0_u64, 1 << 50),
        Err(Error::OutOfMemory { .. })
    ));
    assert!(Device::list().unwrap().contains(device().info()));
}

#[test]
fn an_image_is_loaded_from_bytes_and_stops_its_server_when_dropped() {
    let holds_gather = |bytes: &[u8]| {
        gpu::custom("gather")
            .image(bytes)
            .elements(2)
            .prepare()
            .ok()
    };
    let kernel = gpustd::__private::embedded()
        .find_map(|image| holds_gather(image.bytes))
        .unwrap();
    let (input, mut output) = (
        kernel.upload(&[4_u32, 5]).unwrap(),
        kernel.output::<u32>().unwrap(),
    );
    let launch = kernel.start((3_u32, &input, &mut output));
    drop(kernel);
    launch.wait().unwrap();
    assert_eq!(output.to_vec().unwrap(), [12, 15]);
}

#[test]
fn a_kernel_that_only_computes_calls_nothing_and_its_ptx_can_be_launched() {
    let ptx = gather::PTX_STR;
    assert!(
        ptx.contains(".entry gather(") && !ptx.contains("call") && !ptx.contains(".local"),
        "{ptx}"
    );
    let kernel = gpu::custom("gather").ptx(ptx).prepare().unwrap();
    let (input, mut output) = (
        kernel.upload(&[4_u32]).unwrap(),
        kernel.output::<u32>().unwrap(),
    );
    kernel.launch((2_u32, &input, &mut output)).unwrap();
    assert_eq!(output.to_vec().unwrap(), [8]);
}

#[test]
fn the_cpu_device_refuses_foreign_ptx() {
    let cpu = Device::open("cpu").unwrap();
    assert_fails(
        gpu::custom("fill").ptx(FOREIGN).device(cpu).prepare(),
        "the cpu device cannot run PTX",
    );
}

#[test]
#[ignore = "it needs a GPU"]
fn gpu_only_foreign_ptx() {
    require_gpu();
    assert_fails(
        gpu::custom("fill")
            .ptx(&FOREIGN.replace("ret;", "rte;"))
            .prepare(),
        "rte",
    );
    let kernel = gpu::custom("fill")
        .ptx(FOREIGN)
        .elements(8)
        .prepare()
        .unwrap();
    let mut output = kernel.output::<u32>().unwrap();
    assert_fails(
        kernel.launch((&mut output, 7_u32)),
        "use `launch_unchecked`",
    );
    // SAFETY: each of 8 lanes writes one of 8 values, and wrong arguments are refused.
    unsafe {
        assert_fails(kernel.launch_unchecked((&mut output,)), "takes 2 arguments");
        assert_fails(
            kernel.launch_unchecked((&mut output, 7_u64)),
            "takes 4 bytes as argument 2",
        );
        kernel.launch_unchecked((&mut output, 7_u32)).unwrap();
    }
    assert_eq!(output.to_vec().unwrap(), [7; 8]);
}

#[test]
#[ignore = "it needs a GPU and nvcc"]
fn gpu_only_ptx_from_nvcc() {
    const SOURCE: &str = r#"extern "C" __global__ void squares(unsigned *out, unsigned offset) {
        __shared__ unsigned tile[8];
        tile[threadIdx.x] = threadIdx.x * threadIdx.x;
        __syncthreads();
        out[threadIdx.x] = tile[7 - threadIdx.x] + offset;
    }"#;
    require_gpu();
    let path = std::env::temp_dir().join(format!("gpustd-nvcc-{}.cu", std::process::id()));
    std::fs::write(&path, SOURCE).unwrap();
    let mut nvcc = std::process::Command::new("nvcc");
    let compiled = nvcc.args(["-ptx", "-o", "-"]).arg(&path).output();
    std::fs::remove_file(path).unwrap();
    let compiled = compiled.expect("nvcc is on the PATH");
    let ptx = String::from_utf8(compiled.stdout).unwrap();
    let builder = gpu::custom("squares").ptx(&ptx);
    let kernel = builder.threads(8).elements(8).prepare().unwrap();
    let mut output = kernel.output::<u32>().unwrap();
    // SAFETY: each of 8 lanes writes one of 8 values.
    unsafe { kernel.launch_unchecked((&mut output, 1_u32)) }.unwrap();
    assert_eq!(output.to_vec().unwrap(), [50, 37, 26, 17, 10, 5, 2, 1]);
}

//! Each rule that makes safe kernels sound, as code that must not compile.

use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, fs};

const PRELUDE: &str = "
    use gpustd::{device::*, host::*, DeviceCopy, gpu, kernel};
    #[kernel] fn add(a: f32, x: &[f32], y: Disjoint<f32>) {}
    fn one() -> Shape { Shape::new(1, 1) }
";

/// The compiler's errors for `code`, or None if it compiles.
fn errors(code: &str) -> Option<String> {
    let libraries = env::current_exe().unwrap().parent().unwrap().to_owned();
    let files = fs::read_dir(&libraries).unwrap().map(Result::unwrap);
    let newest = files
        .filter(|file| {
            file.file_name()
                .to_str()
                .is_some_and(|name| name.starts_with("libgpustd-") && name.ends_with(".rlib"))
        })
        .max_by_key(|file| file.metadata().unwrap().modified().unwrap());
    let output = format!(
        "{}/{:?}",
        env!("CARGO_TARGET_TMPDIR"),
        std::thread::current().id()
    );
    let mut rustc = Command::new(std::path::Path::new(env!("CARGO")).with_file_name("rustc"))
        .args([
            "-",
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "-Awarnings",
            "--out-dir",
            &output,
        ])
        .arg(format!("-Ldependency={}", libraries.display()))
        .arg(format!(
            "--extern=gpustd={}",
            newest.unwrap().path().display()
        ))
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    write!(rustc.stdin.take().unwrap(), "{PRELUDE}{code}").unwrap();
    let output = rustc.wait_with_output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn the_cases_differ_from_code_that_compiles_only_by_their_mistake() {
    let code = "#[derive(Clone, Copy, DeviceCopy)] #[repr(C)] struct S(u8);
        #[kernel] fn k(lane: Lane, s: S, r: &S) { shared!(lane, [u32; 4]).get(0); }
        fn f(x: &Buffer<f32>, y: &mut Buffer<f32>) { add::launch(one(), 1.0, x, y); }";
    assert_eq!(errors(code), None);
}

macro_rules! refused {
    ($($name:ident: $code:literal => $text:literal;)*) => {$(
        #[test]
        fn $name() {
            let errors = errors($code).expect("it must not compile");
            assert!(errors.contains($text), "{errors}");
        }
    )*};
}

refused! {
    a_value_of_another_type: "fn f(x: &Buffer<f32>, y: &mut Buffer<f32>) { add::launch(one(), 1_u32, x, y); }"
        => "`u32` is not what the kernel takes";
    a_buffer_of_another_type: "fn f(x: &Buffer<u8>, y: &mut Buffer<f32>) { add::launch(one(), 1.0, x, y); }"
        => "Buffer<u8>` is not what the kernel takes";
    a_missing_argument: "fn f(x: &Buffer<f32>) { add::launch(one(), 1.0, x); }" => "takes 4 arguments";
    a_host_slice: "fn f(x: &[f32], y: &mut Buffer<f32>) { add::launch(one(), 1.0, x, y); }"
        => "`&[f32]` is not what the kernel takes";
    writing_a_shared_buffer: "fn f(x: &Buffer<f32>, y: &Buffer<f32>) { add::launch(one(), 1.0, x, y); }"
        => "is not what the kernel takes";
    one_buffer_read_and_written: "fn f(mut y: Buffer<f32>) { add::launch(one(), 1.0, &y, &mut y); }" => "E0502";
    atomics_over_a_shared_buffer: "#[kernel] fn k(n: &[AtomicF32]) {} fn f(x: &Buffer<f32>) { k::launch(one(), x); }"
        => "is not what the kernel takes";
    a_type_without_device_copy: "#[derive(Clone, Copy)] struct S(u8); #[kernel] fn k(s: S) {}" => "a kernel cannot take `S`";
    an_owner_of_host_memory: "#[kernel] fn k(s: &[String]) {}" => "a kernel cannot take";
    a_cell: "#[kernel] fn k(s: &std::cell::Cell<u8>) {}" => "a kernel cannot take";
    a_reference_in_a_field: "#[derive(Clone, Copy, DeviceCopy)] #[repr(C)] struct S(&'static u8);" => "cannot be copied to a device";
    a_pointer_in_a_field: "#[derive(Clone, Copy, DeviceCopy)] #[repr(C)] struct S(*const u8);" => "cannot be copied to a device";
    an_unfixed_layout: "#[derive(Clone, Copy, DeviceCopy)] struct S(u8, u32);" => "add `#[repr(C)]`";
    one_mutable_slice_for_all_lanes: "#[kernel] fn k(y: &mut [f32]) {}" => "every lane would get the same `&mut`";
    a_mutable_slice_behind_an_alias: "type M<'a> = &'a mut [f32]; #[kernel] fn k(y: M<'_>) {}" => "a kernel cannot take";
    a_slice_that_outlives_the_launch: "#[kernel] fn k(x: &'static [f32]) {}" => "lasts for `'static`";
    a_view_that_outlives_the_launch: "#[kernel] fn k(y: Disjoint<'static, f32>) {}" => "lasts for `'static`";
    an_element_borrowed_twice: "#[kernel] fn k(mut y: Disjoint<f32>) { (y.get_mut(), y.get_mut()); }" => "E0499";
    a_lane_on_another_thread: "#[kernel] fn k(lane: Lane) { std::thread::spawn(move || lane.sync_block()); }"
        => "cannot be sent between threads";
    a_lane_outside_a_kernel: "fn f() { Lane::new(); }" => "E0133";
    shared_memory_in_a_static: "static S: std::sync::Mutex<Option<Shared<u32>>> = std::sync::Mutex::new(None);"
        => "cannot be sent between threads";
    shared_memory_on_another_thread:
        "#[kernel] fn k(lane: Lane) { let s = shared!(lane, [u32; 4]); std::thread::spawn(move || s.get(0)); }"
        => "cannot be sent between threads";
    raw_shared_memory: "#[kernel] fn k(lane: Lane) { *lane.dynamic_shared::<u32>().as_ptr() = 1; }" => "E0133";
    shared_memory_of_a_type_with_invalid_values: "#[kernel] fn k(lane: Lane) { lane.dynamic_shared::<bool>(); }" => "Word";
    a_raw_pointer_in_a_safe_kernel: "#[kernel] fn k(p: *mut u32) {}" => "must be an `unsafe fn`";
    a_safe_launch_of_an_unsafe_kernel: "#[kernel] unsafe fn k() {} fn f() { k::launch(one()); }" => "E0133";
    a_safe_claim_to_be_an_element: "use gpustd::__private::{kind::*, parameter::*}; struct S(&'static u64);
        impl Element for S { type BufferKind = ReadBuffer<u64>; type BoxKind = ReadBox<u64>; }" => "E0200";
    a_safe_claim_to_be_a_parameter: "struct S; impl gpustd::__private::parameter::Parameter for S {}" => "E0200";
    a_safe_claim_to_be_a_kind: "struct S; impl gpustd::__private::kind::Kind for S {}" => "E0200";
    a_safe_claim_to_be_an_image: "fn f(image: &'static gpustd::__private::Embedded) { image.register() }" => "E0133";
    a_safe_launch_of_foreign_ptx: "fn f() { gpu::custom(\"k\").ptx(\"\").prepare().unwrap().launch_unchecked(()); }" => "E0133";
}

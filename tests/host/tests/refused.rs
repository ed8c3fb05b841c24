//! Each rule that makes safe kernels sound, as code that must not compile.
//!
//! trybuild would check gpustd's dependencies again in a folder of its own, which takes a minute. This takes two seconds.

use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, fs};

const PRELUDE: &str = "
    use gpustd::{device::*, host::*, tile::*, AnyBits, DeviceCopy, gpu, kernel};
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
    any_bits_with_a_field_that_has_invalid_values: "#[derive(Clone, Copy, DeviceCopy, AnyBits)] #[repr(C)] struct S(bool);"
        => "`bool` cannot hold arbitrary bits";
    any_bits_of_an_enum: "#[derive(Clone, Copy, DeviceCopy, AnyBits)] #[repr(u8)] enum E { A }" => "only a struct";
    any_bits_of_a_packed_struct: "#[derive(Clone, Copy, DeviceCopy, AnyBits)] #[repr(C, packed)] struct S(u8, u32);" => "not aligned";
    an_unfilled_buffer_of_a_type_with_invalid_values: "fn f(d: Device) { Buffer::<char>::unfilled(d, 1); }" => "AnyBits";
    a_pooled_buffer_of_a_type_with_invalid_values: "fn f(p: Pool) { p.unfilled::<bool>(1); }" => "cannot hold arbitrary bits";
    a_plain_value_that_is_not_plain: "#[kernel] fn k(s: gpustd::Plain<&'static u8>) {}" => "a kernel cannot take";
    views_that_overlap: "fn f(mut y: Buffer<f32>) { add::launch(one(), 1.0, &y.view(..2).unwrap(), &mut y.view_mut(1..).unwrap()); }"
        => "E0502";
    writing_a_view_to_be_read: "fn f(x: &Buffer<f32>, mut y: View<f32>) { add::launch(one(), 1.0, x, &mut y); }"
        => "is not what the kernel takes";
    a_view_that_outlives_its_buffer: "fn f(x: Buffer<f32>) { let v = x.view(..); drop(x); drop(v); }" => "E0505";
    swapping_a_slice_out_of_its_view: "fn f(a: &mut Slice<u8>, b: &mut Slice<u8>) { std::mem::swap(a, b); }" => "E0277";
    a_safe_view_of_an_address: "fn f(d: Device) { ViewMut::<u8>::from_raw_parts(d, 256, 1); }" => "E0133";
    a_replay_while_its_memory_is_read:
        "fn f(g: &mut Graph, s: &Stream, mut p: PinnedBuffer<u8>) { let first = &p[0]; g.launch(s, &mut p); drop(first); }" => "E0502";
    a_replay_of_a_shared_graph: "fn f(g: &Graph, s: &Stream) { g.launch(s, ()); }" => "E0596";
    a_safe_recording_of_any_kernel: "fn f(d: Device) { Graph::record_unchecked(d, |_| Ok(())); }" => "E0133";
    a_texel_of_three_channels: "fn f(d: Device) { Array::<[u8; 3], 2>::unfilled(d, [1, 1]); }" => "Texel";
    a_texture_of_other_dimensions:
        "#[kernel] fn k(t: Texture<f32, 2>) {} fn f(a: &Array<f32, 3>) { k::launch(one(), (a, Sampler::default())); }"
        => "is not what the kernel takes";
    a_surface_of_a_shared_array: "#[kernel] fn k(s: Surface<f32, 2>) {} fn f(a: &Array<f32, 2>) { k::launch(one(), a); }"
        => "is not what the kernel takes";
    one_array_sampled_and_written: "#[kernel] fn k(t: Texture<u8, 1>, s: Surface<u8, 1>) {}
        fn f(mut a: Array<u8, 1>) { k::launch(one(), (&a, Sampler::default()), &mut a); }" => "E0502";
    a_texture_on_another_thread: "#[kernel] fn k(t: Texture<u8, 1>) { std::thread::spawn(move || t.size()); }"
        => "cannot be sent between threads";
    a_surface_on_another_thread: "#[kernel] fn k(s: Surface<u8, 1>) { std::thread::spawn(move || s.size()); }"
        => "cannot be sent between threads";
    a_generic_kernel_without_instances: "#[kernel] fn k<T: DeviceCopy>(x: T) {}" => "must list what to build";
    an_instance_that_is_not_listed:
        "#[kernel(instances(<u8>, <u16>))] fn k<T: DeviceCopy>(x: T) {} fn f() { k::<u32>::launch(one(), 1_u32); }"
        => "`k<u32>` is not built for the device";
    an_instance_with_too_few_arguments: "#[kernel(instances(<u8>))] fn k<T, const N: usize>() {}" => "has 2 generic parameters, and this gives 1";
    an_instance_listed_twice: "#[kernel(instances(<u8>, <u8>))] fn k<T>() {}" => "two instances would be called `k_u8`";
    an_unknown_option: "#[kernel(fast)] fn k() {}" => "a kernel's options are";
    a_safe_claim_to_be_an_instance: "struct S; impl Instance for S {}" => "E0200";
    a_raw_pointer_in_a_safe_kernel: "#[kernel] fn k(p: *mut u32) {}" => "must be an `unsafe fn`";
    a_safe_launch_of_an_unsafe_kernel: "#[kernel] unsafe fn k() {} fn f() { k::launch(one()); }" => "E0133";
    a_safe_claim_to_be_an_element: "use gpustd::__private::{kind::*, parameter::*}; struct S(&'static u64);
        impl Element for S { type BufferKind = ReadBuffer<u64>; type BoxKind = ReadBox<u64>; }" => "E0200";
    a_safe_claim_to_be_a_parameter: "struct S; impl gpustd::__private::parameter::Parameter for S {}" => "E0200";
    a_safe_claim_to_be_a_kind: "struct S; impl gpustd::__private::kind::Kind for S {}" => "E0200";
    a_safe_claim_to_be_an_image: "fn f(image: &'static gpustd::__private::Embedded) { image.register() }" => "E0133";
    a_lane_beside_a_block: "#[kernel] fn k(lane: Lane, b: Block<f32, 64, 64>) {}" => "act as one";
    a_view_beside_a_block: "#[kernel] fn k(y: Disjoint<f32>, b: Block<f32, 64, 64>) {}" => "act as one";
    an_atomic_beside_a_block: "#[kernel] fn k(y: &AtomicF32, b: Block<f32, 64, 64>) {}" => "act as one";
    two_blocks: "#[kernel] fn k(a: Block<f32, 64, 64>, b: Block<f32, 64, 64>) {}" => "one `Block` at most";
    a_block_of_a_shared_buffer: "#[kernel] fn k(b: Block<f32, 64, 64>) {} fn f(x: &Buffer<f32>) { k::launch(one(), (x, 1, 1)); }"
        => "is not what the kernel takes";
    a_matrix_of_integers: "#[kernel] fn k(m: Matrix<u32>) {}" => "a kernel cannot take";
    a_matrix_on_another_thread: "fn f(m: Matrix<f32>) { std::thread::spawn(move || m.rows()); }" => "cannot be sent between threads";
    an_element_that_leaves_its_closure:
        "fn f(t: Tile<64, 64>) { let c = std::cell::Cell::new(0.0); t.map(|x| c.replace(x)); }" => "cannot be shared between threads";
    a_tile_within_an_elements_closure: "fn f(t: Tile<64, 64>) { t.map(|x| { t.row_sum(); x }); }" => "cannot be shared between threads";
    an_operand_that_outlives_its_step:
        "fn f(b: Block<f32, 64, 64>, r: Run<f32, 64, 64>) { let mut kept = None; b.for_each(r, r, 1, |_, a, _| kept = Some(a)); }" => "E0521";
    an_operand_whose_room_is_filled_again:
        "fn f(mut r: Room<f32, 64, 64>, t: Tile<64, 64>) { (r.fill(&t), r.fill(&t)); }" => "E0499";
    operands_that_do_not_fit: "fn f(mut t: Tile<64, 64>, a: Operand<f32, 64, 128>) { t.add_product(a, a); }" => "mismatched types";
    a_safe_instruction: "fn f() { ptx::sync_cluster(); }" => "E0133";
    an_option_twice: "#[kernel(cluster = 2, cluster = 4)] fn k() {}" => "given twice";
    too_many_lanes: "#[kernel(max_lanes = 1025)] fn k() {}" => "from 1 to 1024";
    blocks_without_lanes: "#[kernel(min_blocks = 2)] fn k() {}" => "needs `max_lanes`";
    clusters_too_early: "#[kernel(arch = \"sm_80\", cluster = 2)] fn k() {}" => "sm_90 or later";
    a_safe_launch_of_foreign_ptx: "fn f() { gpu::custom(\"k\").ptx(\"\").prepare().unwrap().launch_unchecked(()); }" => "E0133";
}

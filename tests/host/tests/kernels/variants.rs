//! Code for some architectures alone, and the bounds of launches.

use std::env;
use std::process::Command;

use gpustd::device::{Disjoint, Lane, arch, ptx, shared};
use gpustd::host::{Buffer, Shape};
use gpustd::kernel;
use gpustd_host_tests::{assert_fails, device, require_gpu};

/// The kind of GPU whose variants run, or zero.
fn own_arch() -> u32 {
    let asked = env::var("GPUSTD_CODE")
        .ok()
        .and_then(|code| code.strip_prefix("sm_")?.parse().ok());
    asked.or(device().info().capability).unwrap_or(0)
}

#[inline(never)]
fn answers() -> [bool; 4] {
    [
        arch::at_least::<70>(),
        arch::at_least::<80>(),
        arch::exactly::<90>(),
        arch::at_least::<100>(),
    ]
}

#[kernel]
fn ask(mut found: Disjoint<[bool; 5]>) {
    let [a, b, c, d] = answers();
    *found.get_mut().unwrap() = [a, b, c, d, arch::at_least::<86>()];
}

#[test]
fn a_kernel_and_what_it_calls_see_the_gpu_that_they_run_on() {
    let (mut found, gpu) = (Buffer::filled(device(), [false; 5], 1).unwrap(), own_arch());
    ask::launch(Shape::new(1, 1), &mut found).wait().unwrap();
    assert_eq!(
        found.to_vec().unwrap(),
        [[gpu >= 70, gpu >= 80, gpu == 90, gpu >= 100, gpu >= 86]]
    );
}

#[kernel(arch = "sm_80")]
fn warp_total(lane: Lane, mut totals: Disjoint<u32>) {
    let total = totals.get_mut().unwrap();
    *total = lane.index() as u32;
    #[cfg(target_os = "cuda")]
    unsafe {
        core::arch::asm!("redux.sync.add.u32 {0}, {0}, -1;", inout(reg32) * total);
    }
}

#[kernel(arch = "sm_100a")]
fn only_on_sm_100() {}

#[test]
fn a_kernel_runs_only_where_it_has_a_variant() {
    let mut totals = Buffer::filled(device(), 0, 32).unwrap();
    let result = warp_total::launch(Shape::new(1, 32), &mut totals).wait();
    match own_arch() {
        0 => assert_fails(result, "has no variant for the cpu device: it needs sm_80"),
        old @ ..80 => assert_fails(result, &format!("has no variant for sm_{old}")),
        _ => assert_eq!((result, totals.to_vec().unwrap()), (Ok(()), vec![496; 32])),
    }
    assert_eq!(
        only_on_sm_100::launch(Shape::new(1, 1)).wait().is_ok(),
        own_arch() == 100
    );
}

#[kernel(max_lanes = 64, min_blocks = 2)]
fn bounded(mut values: Disjoint<u32>) {
    *values.get_mut().unwrap() += 1;
}

#[test]
fn a_launch_keeps_to_its_kernels_bounds() {
    assert!(
        bounded::PTX_STR.contains(".maxntid 64") && bounded::PTX_STR.contains(".minnctapersm 2")
    );
    let mut values = Buffer::filled(device(), 1, 64).unwrap();
    bounded::launch(Shape::new(1, (8, 8)), &mut values)
        .wait()
        .unwrap();
    assert_eq!(values.to_vec().unwrap(), [2; 64]);
    assert_fails(
        bounded::launch(Shape::new(1, 65), &mut values).wait(),
        "65 lanes, and the kernel's `max_lanes` is 64",
    );
}

#[kernel(cluster = 2)]
fn swap_in_cluster(lane: Lane, mut found: Disjoint<u32>) {
    let own = shared!(lane, [u32; 1]);
    own.set(0, lane.block_idx().x);
    unsafe {
        ptx::sync_cluster();
        *found.get_mut().unwrap() = ptx::in_block(own.as_ptr(), ptx::cluster_rank() ^ 1).read();
        ptx::sync_cluster();
    }
}

#[test]
fn the_blocks_of_a_cluster_reach_each_others_memory() {
    let mut found = Buffer::filled(device(), 9, 4).unwrap();
    let result = swap_in_cluster::launch(Shape::new(4, 1), &mut found).wait();
    if own_arch() < 90 {
        return assert_fails(result, "it needs sm_90");
    }
    assert_eq!(
        (result, found.to_vec().unwrap()),
        (Ok(()), vec![1, 0, 3, 2])
    );
    assert_fails(
        swap_in_cluster::launch(Shape::new(3, 1), &mut found).wait(),
        "x is 3, which is no multiple",
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_only_the_variants_of_earlier_gpus_pass_too() {
    require_gpu();
    for earlier in [70, 80].into_iter().filter(|&earlier| earlier < own_arch()) {
        let mut tests = Command::new(env::current_exe().unwrap());
        tests.args(["--test-threads=1", "halves::", "tiles::", "variants::"]);
        let done = tests
            .env("GPUSTD_CODE", format!("sm_{earlier}"))
            .output()
            .unwrap();
        assert!(
            done.status.success(),
            "sm_{earlier}: {}",
            String::from_utf8_lossy(&done.stdout)
        );
    }
}

//! What lanes do together, and std on all of them.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Mutex;

use gpustd::device::{AtomicF32, AtomicF64, Disjoint, Lane, PerBlock, fast, shared};
use gpustd::host::{Buffer, DeviceBox, Shape};
use gpustd::{gpu, kernel};
use gpustd_host_tests::{assert_fails, device, require_gpu};

#[kernel]
fn warp_operations(lane: Lane) {
    let me = lane.index_in_warp();
    let wide = |lane: u32| (u64::from(lane) << 40) + u64::from(lane);
    assert_eq!(lane.shuffle(wide(me), 5), wide(5));
    assert_eq!(lane.shuffle_xor(me as f32, 3), (me ^ 3) as f32);
    assert_eq!(lane.shuffle_down(me, 2), if me < 30 { me + 2 } else { me });
    assert_eq!(
        lane.shuffle_up(-(me as i8), 2),
        -(me.checked_sub(2).unwrap_or(me) as i8)
    );
    lane.sync_warp();
    assert_eq!(lane.ballot(me % 2 == 1), 0xAAAA_AAAA);
    assert_eq!([lane.any(me == 7), lane.any(false)], [true, false]);
    assert_eq!([lane.all(true), lane.all(me != 7)], [true, false]);
}

#[test]
fn shuffles_and_votes() {
    warp_operations::launch(Shape::new(3, (16, 4)))
        .wait()
        .unwrap();
}

#[kernel]
fn reverse_and_count(lane: Lane, mut values: Disjoint<u64>, mut totals: PerBlock<u32>) {
    let (me, staged, total) = (
        lane.index_in_block(),
        lane.dynamic_shared::<u64>(),
        shared!(lane, [u32; 1]),
    );
    let value = values.get_mut().unwrap();
    staged.set(me, *value);
    total.set(0, 0);
    lane.sync_block();
    *value = staged.get(staged.len() - 1 - me);
    total.fetch_add(0, *value as u32);
    lane.sync_block();
    if let Some(slot) = totals.get_mut() {
        *slot = total.get(0);
    }
}

#[test]
fn static_and_dynamic_shared_memory_belong_to_their_block() {
    let mut values = Buffer::from_slice(device(), &Vec::from_iter(0..2000)).unwrap();
    let mut totals = Buffer::filled(device(), 0, 20).unwrap();
    reverse_and_count::launch(
        Shape::new(20, 100).shared_bytes(800),
        &mut values,
        &mut totals,
    )
    .wait()
    .unwrap();
    assert!(
        values
            .to_vec()
            .unwrap()
            .into_iter()
            .eq((0..2000).map(|i| i / 100 * 100 + 99 - i % 100))
    );
    assert!(
        totals
            .to_vec()
            .unwrap()
            .into_iter()
            .eq((0..20).map(|block| block * 10_000 + 4950))
    );

    let short = reverse_and_count::launch(
        Shape::new(1, 100).shared_bytes(792),
        &mut values,
        &mut totals,
    );
    assert_fails(short.wait(), "index out of bounds: the len is 99");
}

#[kernel]
fn float_work(lane: Lane, singles: &[AtomicF32], double: &AtomicF64) {
    let x = 1.0 + lane.index() as f32 / 256.0;
    singles[0].fetch_add(0.5);
    singles[1].fetch_max(x);
    singles[2].fetch_min(-x);
    double.fetch_add(0.25);
    let pairs = [
        (fast::sin(x), x.sin()),
        (fast::cos(x), x.cos()),
        (fast::exp(x), x.exp()),
        (fast::ln(x), x.ln()),
        (fast::sqrt(x), x.sqrt()),
        (fast::rsqrt(x), 1.0 / x.sqrt()),
        (fast::recip(x), 1.0 / x),
    ];
    assert!(
        pairs
            .iter()
            .all(|(fast, exact)| (fast - exact).abs() < 1e-4)
    );
}

#[test]
fn float_atomics_and_fast_maths() {
    let mut singles = Buffer::filled(device(), 0.0, 3).unwrap();
    let mut double = DeviceBox::new(device(), 0.0).unwrap();
    float_work::launch(Shape::new(3, 171), &mut singles, &mut double)
        .wait()
        .unwrap();
    assert_eq!(
        (singles.to_vec().unwrap(), double.get().unwrap()),
        (vec![256.5, 3.0, -3.0], 128.25)
    );
}

thread_local!(static VISITS: Cell<u32> = const { Cell::new(0) });

#[kernel]
fn with_stack_and_locals(mut lengths: Disjoint<u8>) {
    let index = lengths.index();
    VISITS.set(VISITS.get() + 1);
    *lengths.get_mut().unwrap() = index.to_string().len() as u8 * VISITS.get() as u8;
}

#[test]
fn millions_of_lanes_each_get_a_stack_and_fresh_thread_locals() {
    let lanes = if device().is_gpu() { 1 << 23 } else { 1 << 20 };
    let lengths: Vec<u8> = gpu::launch("with_stack_and_locals", lanes, 256).unwrap();
    assert!(
        lengths
            .into_iter()
            .eq((0..lanes).map(|i| i.max(1).ilog10() as u8 + 1))
    );
}

static WORDS: Mutex<Option<HashMap<String, usize>>> = Mutex::new(None);

#[kernel]
fn count_words(lane: Lane) {
    let index = lane.index();
    let word = std::thread::spawn(move || format!("w{}", index % 4))
        .join()
        .unwrap();
    *WORDS
        .lock()
        .unwrap()
        .get_or_insert_default()
        .entry(word)
        .or_default() += 1;
}

#[kernel]
fn check_words() {
    let words = WORDS.lock().unwrap().take().unwrap();
    assert_eq!((words.len(), words["w3"]), (4, 32));
}

#[test]
fn lanes_spawn_threads_and_statics_last_between_launches() {
    count_words::launch(Shape::new(2, 64)).wait().unwrap();
    gpu::run("check_words").unwrap();
}

#[kernel]
pub fn reverse_bits(mut output: Disjoint<u32>) {
    #[allow(unused_mut)]
    let mut bits = output.index() as u32;
    // SAFETY: the instruction touches only its register.
    #[cfg(target_os = "cuda")]
    unsafe {
        core::arch::asm!("brev.b32 {0}, {0};", inout(reg32) bits, options(pure, nomem));
    }
    *output.get_mut().unwrap() = bits;
}

#[test]
#[ignore = "it needs a GPU"]
fn gpu_only_inline_ptx() {
    require_gpu();
    let reversed: Vec<u32> = gpu::launch("reverse_bits", 64, 64).unwrap();
    assert!(reversed.into_iter().eq((0..64).map(u32::reverse_bits)));
}

#[kernel]
fn add_in_shared_memory(lane: Lane) {
    macro_rules! check {
        ($($type:ty = $step:expr),*) => {$(
            let cells = shared!(lane, [$type; 2]);
            // An element that was never set is one number, however often it is looked at.
            let unset = cells.fetch_add(1, $step).to_ne_bytes();
            assert_eq!(std::hint::black_box(unset), unset);
            if lane.index() == 0 {
                cells.set(0, $step);
            }
            lane.sync_block();
            let before = cells.fetch_add(0, $step);
            lane.sync_block();
            assert_eq!(cells.get(0), $step * 33 as $type);
            assert!(lane.any(before == $step) && lane.any(before == $step * 32 as $type));
        )*};
    }
    check!(u32 = 3, i32 = -3, u64 = 1 << 40, f32 = 0.5, f64 = -0.25);
}

#[test]
fn each_type_adds_atomically_in_shared_memory() {
    let launch = add_in_shared_memory::launch(Shape::new(1, 32));
    launch.wait().unwrap();
}

#[test]
fn a_closure_is_refused_more_lanes_than_have_numbers() {
    let refusal = gpustd::par::launch((1 << 30, 1 << 15, 1 << 15), 16, |_| {}).unwrap_err();
    assert!(refusal.to_string().contains("2^64 lanes"), "{refusal}");
}

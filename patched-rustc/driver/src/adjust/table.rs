//! The crates whose code for Linux is not the best for a GPU, and what each gets instead.
//! docs/crates.md describes every row.

use super::change::Change::{Append, Insert, NoScript, Start};
use super::change::{Adjustment, source};
use super::rayon::{RAYON, RAYON_1_10, RAYON_CORE};

const COUNT_PROCESSORS: &str =
    "if let Ok(count) = std::thread::available_parallelism() { return count.get(); }";

const REGEX_POOL: &str = "src/util/pool.rs";

const F16: &str = "src/binary16/arch.rs";
const BF16: &str = "src/bfloat.rs";

/// Has a function of `half` return what one of the GPU's instructions gives, if that applies.
macro_rules! on_gpu {
    ($file:expr, $heading:literal, $call:literal) => {
        Start(
            $file,
            $heading,
            concat!(
                "if let Some(result) = crate::gpu::",
                $call,
                " { return result; }"
            ),
        )
    };
}

pub const TABLE: &[Adjustment] = &[
    Adjustment {
        package: "alloca",
        versions: &["0.4."],
        otherwise: None,
        changes: &[
            NoScript,
            Append("src/lib.rs", source!("alloca")),
            Insert("src/lib.rs", "c_with_alloca(size, trampoline", "heap_"),
        ],
    },
    Adjustment {
        package: "half",
        versions: &["2.4.", "2.5.", "2.6.", "2.7."],
        otherwise: None,
        changes: &[
            Append("src/lib.rs", source!("half")),
            on_gpu!(F16, "fn f32_to_f16(f: f32)", "to_f16(f)"),
            on_gpu!(F16, "fn f16_to_f32(i: u16)", "from_f16(i)"),
            on_gpu!(F16, "fn add_f16(a: u16, b: u16)", "add_f16(a, b)"),
            on_gpu!(F16, "fn subtract_f16(a: u16, b: u16)", "subtract_f16(a, b)"),
            on_gpu!(F16, "fn multiply_f16(a: u16, b: u16)", "multiply_f16(a, b)"),
            on_gpu!(
                BF16,
                "pub fn from_f32(value: f32)",
                "to_bf16(value).map(bf16)"
            ),
            on_gpu!(
                BF16,
                "fn add(self, rhs: Self)",
                "fused_bf16(self.0, Self::ONE.0, rhs.0).map(bf16)"
            ),
            on_gpu!(
                BF16,
                "fn sub(self, rhs: Self)",
                "fused_bf16(rhs.0, Self::NEG_ONE.0, self.0).map(bf16)"
            ),
            on_gpu!(
                BF16,
                "fn mul(self, rhs: Self)",
                "fused_bf16(self.0, rhs.0, Self::NEG_ZERO.0).map(bf16)"
            ),
        ],
    },
    Adjustment {
        package: "num_cpus",
        versions: &["1."],
        otherwise: None,
        changes: &[
            Start("src/lib.rs", "pub fn get() -> usize", COUNT_PROCESSORS),
            Start(
                "src/lib.rs",
                "pub fn get_physical() -> usize",
                COUNT_PROCESSORS,
            ),
        ],
    },
    RAYON_1_10,
    RAYON,
    RAYON_CORE,
    Adjustment {
        package: "regex-automata",
        versions: &["0.4."],
        otherwise: None,
        changes: &[
            Append(REGEX_POOL, source!("regex-lane-caches")),
            Insert(REGEX_POOL, "owner: AtomicUsize,", "id: usize, "),
            Insert(
                REGEX_POOL,
                "create, stacks, owner, owner_val }",
                "id: COUNTER.fetch_add(1, Ordering::Relaxed), ",
            ),
            // A lane that made the regex for itself becomes its owner, as a thread would.
            Start(
                REGEX_POOL,
                "pub(super) fn get(&self)",
                "if super::lanes::applies::<T>() { \
                 if let Some(cache) = unsafe { super::lanes::take(self.id) } { return self.guard_stack(cache); } \
                 if ![THREAD_ID_UNOWNED, THREAD_ID.with(|id| *id)].contains(&self.owner.load(Ordering::Relaxed)) { \
                 return self.guard_stack(Box::new((self.create)())); } }",
            ),
            Start(
                REGEX_POOL,
                "fn put_value(&self, value: Box<T>)",
                "if super::lanes::applies::<T>() { return super::lanes::keep(self.id, value); }",
            ),
        ],
    },
];

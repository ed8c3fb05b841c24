//! What makes rayon call the engine in `rayon-engine`, which runs its work on lanes.

use super::change::Change::{Append, Insert, InsertAll, Profile, Start};
use super::change::{Adjustment, source};

const ENGINE: &str = "extern crate gpustd_rayon;";
const BIND: &str = "gpustd_rayon::bind_to_thread();";

const UNADJUSTED: Option<&str> =
    Some("its work runs on threads and not on lanes, which is far slower");

macro_rules! weigh {
    ($make:literal) => {
        concat!(
            "let _weight = gpustd_rayon::weigh(",
            $make,
            ", crate::current_num_threads); "
        )
    };
}

const WEIGH_ITEM: &str = weigh!("|| self.item.clone()");

/// The changes, given the files that hold the two sorts.
macro_rules! changes {
    ($quicksort:literal, $mergesort:literal) => {
        &[
            Append("src/lib.rs", ENGINE),
            Append(PLUMBING, source!("rayon-plumbing")),
            Insert(
                PLUMBING,
                "let splitter = LengthSplitter::new(",
                "let lanes::Indexed(len, producer, consumer) = \
                 match lanes::Indexed(len, producer, consumer).drive() { Ok(result) => return result, Err(part) => part }; ",
            ),
            Insert(
                PLUMBING,
                "let splitter = Splitter::new();",
                "let lanes::Unindexed(producer, consumer) = \
                 match lanes::Unindexed(producer, consumer).drive() { Ok(result) => return result, Err(part) => part }; ",
            ),
            Append(EXTEND, source!("rayon-extend")),
            Insert(
                EXTEND,
                "($self:ident, $par_iter:ident, $len:ident) => {",
                "($self:ident, $par_iter:ident, string_len) => { lanes::extend_by_texts($self, $par_iter.into_par_iter()) }; ",
            ),
            Insert(
                EXTEND,
                "None => Either::Right(par_iter.drive_unindexed(ListVecConsumer)),",
                "None => Either::Left(lanes::collect(par_iter)), ",
            ),
            Insert(
                EXTEND,
                "let list = par_iter.drive_unindexed(ListVecConsumer);",
                "return lanes::extend(self, par_iter, Vec::push); ",
            ),
            Insert(
                EXTEND,
                "let list = par_iter.into_par_iter().drive_unindexed(ListStringConsumer);",
                "return lanes::extend_by_chars(self, par_iter.into_par_iter()); ",
            ),
            Insert("src/iter/fold.rs", "let consumer1 = FoldConsumer {", weigh!("&self.identity")),
            Insert("src/iter/fold.rs", "let consumer1 = FoldWithConsumer {", WEIGH_ITEM),
            Insert("src/iter/try_fold.rs", "let consumer1 = TryFoldConsumer {", weigh!("&self.identity")),
            Insert("src/iter/try_fold.rs", "let consumer1 = TryFoldWithConsumer {", WEIGH_ITEM),
            InsertAll("src/iter/map_with.rs", "let consumer1 = MapInitConsumer::", weigh!("&self.init")),
            InsertAll("src/iter/map_with.rs", "let consumer1 = MapWithConsumer::", WEIGH_ITEM),
            Profile("src/iter/mod.rs", CONSUMING_METHODS),
            Profile("src/slice/mod.rs", SORTING_METHODS),
            Start($quicksort, "fn par_quicksort<", TRY_SORT),
            Start($mergesort, "fn par_mergesort<", TRY_SORT),
        ]
    };
}

pub const RAYON_1_10: Adjustment = Adjustment {
    package: "rayon",
    versions: &["1.10."],
    otherwise: None,
    changes: changes!("src/slice/quicksort.rs", "src/slice/mergesort.rs"),
};

pub const RAYON: Adjustment = Adjustment {
    package: "rayon",
    versions: &["1.11.", "1.12."],
    otherwise: UNADJUSTED,
    changes: changes!("src/slice/sort.rs", "src/slice/sort.rs"),
};

const PLUMBING: &str = "src/iter/plumbing/mod.rs";
const EXTEND: &str = "src/iter/extend.rs";
const CONSUMING_METHODS: &str = "for_each for_each_with for_each_init try_for_each try_for_each_with \
    try_for_each_init count reduce reduce_with try_reduce try_reduce_with sum product min min_by min_by_key \
    max max_by max_by_key find_any find_first find_last find_map_any find_map_first find_map_last any all \
    collect unzip partition partition_map collect_vec_list collect_into_vec unzip_into_vecs cmp partial_cmp \
    eq position_any position_first position_last";
const SORTING_METHODS: &str = "par_sort par_sort_by par_sort_by_key par_sort_by_cached_key \
    par_sort_unstable par_sort_unstable_by par_sort_unstable_by_key";
const TRY_SORT: &str = "if gpustd_rayon::sort(v, &is_less, crate::current_num_threads) { return; }";

pub const RAYON_CORE: Adjustment = Adjustment {
    package: "rayon-core",
    versions: &["1.12.", "1.13."],
    otherwise: UNADJUSTED,
    changes: &[
        Append("src/lib.rs", ENGINE),
        Append(REGISTRY, source!("rayon-core")),
        Insert(
            REGISTRY,
            "let unsupported = matches!(&result,",
            "if result.is_ok() { lanes::offer(&ThreadPoolBuilder::new()); } ",
        ),
        Insert(
            REGISTRY,
            "set_global_registry(|| Registry::new(builder))",
            "return set_global_registry(|| { lanes::offer(&builder); Registry::new(builder) }); ",
        ),
        Insert(
            "src/join/mod.rs",
            "registry::in_worker(|worker_thread, injected| unsafe {",
            "if gpustd_rayon::is_pool_lane() { \
             return gpustd_rayon::join_in_turn(|| oper_a(FnContext::new(false)), || oper_b(FnContext::new(false))); } ",
        ),
        Start(
            POOL,
            "pub fn current_thread_index()",
            "gpustd_rayon::bind_to_thread(); if gpustd_rayon::is_pool_lane() { \
             return Some(gpustd_rayon::shared_index(crate::current_num_threads())); }",
        ),
        Start(POOL, "pub fn current_thread_has_pending_tasks()", BIND),
        Start(POOL, "pub fn yield_now()", BIND),
        Start(POOL, "pub fn yield_local()", BIND),
        Start(POOL, "pub fn install<", BIND),
        Start("src/scope/mod.rs", "fn complete<", BIND),
        Start("src/spawn/mod.rs", "fn spawn_job<", BIND),
        Start(
            REGISTRY,
            "fn inject_broadcast(",
            "gpustd_rayon::bind_all_to_threads();",
        ),
    ],
};

const REGISTRY: &str = "src/registry.rs";
const POOL: &str = "src/thread_pool/mod.rs";

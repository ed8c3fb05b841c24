//! The crates that choose their code by operating system, and what makes each choose well here.
//! docs/crates.md describes every row.

/// One change to the way that a crate is compiled. Files are relative to its package.
#[derive(Debug)]
pub enum Change {
    /// Sets `cfg(unix)`, for a crate whose Unix code needs only `std::os::unix`.
    Unix,
    /// Enables an unstable feature, for the code that we add.
    Feature(&'static str),
    /// Adds or replaces a file.
    Write(&'static str, &'static str),
    /// Adds to the end of a file.
    Append(&'static str, &'static str),
    /// In a file, puts the second text before the first place that holds the first. It has no
    /// newline, so that line numbers stay right.
    Insert(&'static str, &'static str, &'static str),
}

#[derive(Debug)]
pub struct Adjustment {
    pub package: &'static str,
    /// How the versions that it fits begin.
    pub versions: &'static [&'static str],
    pub changes: &'static [Change],
}

use Change::{Append, Feature, Insert, Unix, Write};

const GETRANDOM_WINDOWS: &str = "} else if #[cfg(windows)] {";
const GETRANDOM_IMP: Change = Insert(
    "src/lib.rs",
    GETRANDOM_WINDOWS,
    r#"} else if #[cfg(target_os = "cuda")] { #[path = "cuda.rs"] mod imp; "#,
);

macro_rules! source {
    ($name:literal) => {
        include_str!(concat!("../../adjustments/", $name, ".rs"))
    };
}

pub const TABLE: &[Adjustment] = &[
    Adjustment {
        package: "bstr",
        versions: &["1."],
        changes: &[Unix],
    },
    Adjustment {
        package: "chrono",
        versions: &["0.4."],
        changes: &[
            Unix,
            Append("src/offset/local/unix.rs", source!("chrono-zone-name")),
        ],
    },
    Adjustment {
        package: "getrandom",
        versions: &["0.1."],
        changes: &[
            Feature("random"),
            GETRANDOM_IMP,
            Write("src/cuda.rs", source!("getrandom-0.1")),
        ],
    },
    Adjustment {
        package: "getrandom",
        versions: &["0.2."],
        changes: &[
            Feature("random"),
            GETRANDOM_IMP,
            Write("src/cuda.rs", source!("getrandom-0.2")),
        ],
    },
    Adjustment {
        package: "getrandom",
        versions: &["0.3.", "0.4."],
        changes: &[
            Feature("random"),
            Insert(
                "src/backends.rs",
                GETRANDOM_WINDOWS,
                r#"} else if #[cfg(target_os = "cuda")] { mod cuda; pub use cuda::*; "#,
            ),
            Write("src/backends/cuda.rs", source!("getrandom-0.3")),
        ],
    },
    Adjustment {
        package: "iana-time-zone",
        versions: &["0.1."],
        changes: &[Write("src/platform.rs", r#"include!("tz_linux.rs");"#)],
    },
    Adjustment {
        package: "jiff",
        versions: &["0.2."],
        changes: &[Unix],
    },
    Adjustment {
        package: "num_cpus",
        versions: &["1."],
        changes: &[Insert(
            "src/lib.rs",
            " -> usize {\n    1\n}",
            " -> usize { std::thread::available_parallelism().map_or(1, usize::from) } \
             #[allow(dead_code)] fn one_cpu()",
        )],
    },
    Adjustment {
        package: "parking_lot_core",
        versions: &["0.9.", "0.10."],
        changes: &[
            Feature("rustc_private"),
            Write(
                "src/thread_parker/generic.rs",
                source!("parking-lot-parker"),
            ),
        ],
    },
    Adjustment {
        package: "same-file",
        versions: &["1."],
        changes: &[Unix],
    },
    Adjustment {
        package: "tempfile",
        versions: &["3."],
        changes: &[
            Unix,
            Feature("random"),
            Append("src/file/imp/unix.rs", source!("tempfile-rustix")),
            Append("src/util.rs", source!("tempfile-getrandom")),
        ],
    },
    Adjustment {
        package: "walkdir",
        versions: &["2."],
        changes: &[Unix],
    },
    Adjustment {
        package: "walkdir",
        versions: &["3."],
        changes: &[Insert(
            "src/os/common.rs",
            "unix => self.self_metadata()",
            "target_os = \"cuda\" => \
             self.self_metadata().map(|md| std::os::unix::fs::MetadataExt::dev(&md.0)), ",
        )],
    },
];

//! From the user's settings and a device's size to the layout of its memory.

use std::sync::Arc;

use gpustd_hostcall_protocol::Region;
use gpustd_hostcall_protocol::abi::{
    Boot, Extent, MAX_LANE_STACKS, MAX_STACK_BYTES, MAX_THREADS, STACK_OFFSET,
};
use gpustd_hostcall_server::Profile;

use crate::{CodeChoice, Error, ForeignCode, Size};

/// The alignment of the heap.
pub(crate) const HEAP_ALIGN: u64 = 2 << 20;
const MIN_HEAP_BYTES: u64 = 4 << 20;
const MAX_HEAP_BYTES: u64 = 1 << 40;

/// What the user may choose. None leaves the choice to the device's size.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub heap_size: Option<Size>,
    pub stack_size: Option<Size>,
    pub thread_stack_size: Option<Size>,
    pub lane_stack_size: Option<Size>,
    pub max_threads: Option<u32>,
    pub code: CodeChoice,
    /// It is linked with an image that has imports.
    pub foreign: Vec<ForeignCode>,
    /// Lists hostcalls on standard error.
    pub trace: bool,
    /// Records where the time goes.
    pub profile: Option<Arc<Profile>>,
}

/// What a device offers.
pub(crate) struct Capacity {
    /// The memory that defaults are a share of.
    pub memory: u64,
    pub threads: u32,
    /// The most lanes that can run the image's kernels at once; zero if none needs a stack.
    pub resident_lanes: u32,
    pub call_stack_bytes: u32,
    pub parallelism: u32,
    pub par_lanes: u32,
}

/// The sizes that a session runs with.
#[derive(Clone, Debug)]
pub struct Plan {
    pub heap_bytes: u64,
    pub main_stack_bytes: u64,
    pub thread_stack_bytes: u64,
    pub lane_stack_bytes: u64,
    pub max_threads: u32,
    lane_count: u32,
    /// A lane's stack with its thread-locals and context.
    lane_area_bytes: u64,
    call_stack_bytes: u32,
    parallelism: u32,
    par_lanes: u32,
}

fn within(
    size: Option<Size>,
    default: u64,
    option: &'static str,
    least: u64,
    most: u64,
) -> Result<u64, Error> {
    match size {
        Some(Size(bytes)) if !(least..=most).contains(&bytes) => {
            Err(Error::size_range(option, least, most))
        }
        size => Ok(size.map_or(default, |size| size.0)),
    }
}

/// The power of two at or below `bytes`, kept within bounds.
fn share(bytes: u64, least: u64, most: u64) -> u64 {
    1 << bytes.clamp(least, most).ilog2()
}

impl Plan {
    /// The threads that the settings ask for, on a device that runs at most `limit`.
    pub(crate) fn threads(settings: &Settings, limit: u32) -> Result<u32, Error> {
        let limit = limit.min(MAX_THREADS);
        match settings.max_threads {
            Some(count) if !(1..=limit).contains(&count) => Err(Error::OutOfRange {
                option: "--max-threads",
                least: "1".to_owned(),
                most: format!("{limit} on this device"),
            }),
            count => Ok(count.unwrap_or(limit)),
        }
    }

    pub(crate) fn new(
        settings: &Settings,
        capacity: &Capacity,
        stack_overhead: u64,
    ) -> Result<Self, Error> {
        let max_threads = Self::threads(settings, capacity.threads)?;
        let half = (capacity.memory / 2).clamp(MIN_HEAP_BYTES, 32 << 30);
        let heap_bytes = within(
            settings.heap_size,
            half,
            "--heap-size",
            MIN_HEAP_BYTES,
            MAX_HEAP_BYTES,
        )?
        .next_multiple_of(HEAP_ALIGN);
        let largest = MAX_STACK_BYTES.min(heap_bytes / 2);
        let main = share(heap_bytes / 8, 256 << 10, 8 << 20);
        // Linux's 2 MiB, unless that many threads would take over half of the heap.
        let thread = share(heap_bytes / 2 / u64::from(max_threads), 256 << 10, 2 << 20);
        let lane = share(
            capacity.memory / 8 / u64::from(capacity.resident_lanes.max(1)),
            8 << 10,
            32 << 10,
        );
        let lane_stack_bytes = within(
            settings.lane_stack_size,
            lane,
            "--lane-stack-size",
            1 << 10,
            16 << 20,
        )?;
        Ok(Self {
            heap_bytes,
            main_stack_bytes: within(settings.stack_size, main, "--stack-size", 16 << 10, largest)?,
            thread_stack_bytes: within(
                settings.thread_stack_size,
                thread,
                "--thread-stack-size",
                16 << 10,
                largest,
            )?,
            lane_stack_bytes,
            max_threads,
            lane_count: capacity.resident_lanes.min(MAX_LANE_STACKS),
            // An odd number of cache lines, so that the lanes' frames do not share cache sets.
            lane_area_bytes: (lane_stack_bytes + stack_overhead).next_multiple_of(128) | 128,
            call_stack_bytes: capacity.call_stack_bytes,
            parallelism: capacity.parallelism.min(max_threads),
            par_lanes: capacity.par_lanes,
        })
    }

    fn worker_bytes(&self) -> u64 {
        u64::from(self.max_threads) * u64::from(STACK_OFFSET)
    }

    /// The size of the one allocation that holds the heap and the fixed stacks.
    pub(crate) fn arena_bytes(&self) -> u64 {
        HEAP_ALIGN
            + self.heap_bytes
            + self.worker_bytes()
            + u64::from(self.lane_count) * self.lane_area_bytes
    }

    pub(crate) fn boot(&self, arena: u64, region: Region, cpu_primitives: u64) -> Boot {
        let heap = Extent {
            start: arena.next_multiple_of(HEAP_ALIGN),
            bytes: self.heap_bytes,
        };
        Boot {
            cpu_primitives,
            region,
            arena: Extent {
                start: arena,
                bytes: self.arena_bytes(),
            },
            heap,
            worker_stacks: heap.start + heap.bytes,
            lane_stacks: heap.start + heap.bytes + self.worker_bytes(),
            main_stack_bytes: self.main_stack_bytes as u32,
            thread_stack_bytes: self.thread_stack_bytes as u32,
            lane_stack_bytes: self.lane_area_bytes as u32,
            lane_stack_count: self.lane_count,
            call_stack_bytes: self.call_stack_bytes,
            max_threads: self.max_threads,
            parallelism: self.parallelism,
            par_lanes: self.par_lanes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(
        settings: &Settings,
        memory: u64,
        threads: u32,
        resident_lanes: u32,
    ) -> Result<Plan, Error> {
        Plan::new(
            settings,
            &Capacity {
                memory,
                threads,
                resident_lanes,
                call_stack_bytes: 0,
                parallelism: 1,
                par_lanes: 0,
            },
            2500,
        )
    }

    #[test]
    fn defaults_fit_small_and_large_cards_with_linuxs_stacks() {
        for (memory, threads, lanes) in [(6 << 30, 713, 47_104), (76 << 30, 4092, 135_168)] {
            let plan = plan(&Settings::default(), memory, threads, lanes).unwrap();
            assert!(plan.arena_bytes() < memory * 7 / 10);
            assert_eq!(
                (plan.main_stack_bytes, plan.thread_stack_bytes),
                (8 << 20, 2 << 20)
            );
        }
    }

    #[test]
    fn impossible_settings_name_their_option() {
        let message =
            |settings: Settings| plan(&settings, 8 << 30, 100, 0).unwrap_err().to_string();
        assert!(
            message(Settings {
                heap_size: Some(Size(0)),
                ..Settings::default()
            })
            .starts_with("--heap-size must be from 4 MiB")
        );
        assert!(
            message(Settings {
                max_threads: Some(101),
                ..Settings::default()
            })
            .starts_with("--max-threads must be from 1 to 100")
        );
        assert!(
            message(Settings {
                stack_size: Some(Size(3 << 30)),
                ..Settings::default()
            })
            .starts_with("--stack-size")
        );
    }
}

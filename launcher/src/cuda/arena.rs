//! Allocating the heap and the stacks, on a GPU where other programs may be doing the same.

use crate::plan::{Capacity, Plan};
use crate::{Error, Settings, Size};

/// The default heap is a share of the free memory, which another program may take first. Then the plan
/// is made again for what is left, even if it fits: a third program should still find room.
pub fn allocate<Memory>(
    settings: &Settings,
    mut capacity: Capacity,
    stack_overhead: u64,
    take: impl Fn(u64) -> Result<Memory, Error>,
    free_memory: impl Fn() -> Result<u64, Error>,
) -> Result<(Plan, Memory), Error> {
    loop {
        let plan = Plan::new(settings, &capacity, stack_overhead)?;
        let wanted = plan.arena_bytes();
        capacity.memory = match take(wanted) {
            Ok(arena) => {
                let offered = free_memory()? + wanted;
                if settings.heap_size.is_some() || offered >= capacity.memory / 4 * 3 {
                    return Ok((plan, arena));
                }
                offered
            }
            Err(Error::GpuFull { option, .. }) => {
                let free = free_memory()?;
                if free >= capacity.memory {
                    let (wanted, free) = (Size(wanted), Size(free));
                    let what = format!("{wanted} of heap and stacks, with {free} free,");
                    return Err(Error::GpuFull { what, option });
                }
                free
            }
            Err(error) => return Err(error),
        };
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const GIB: u64 = 1 << 30;

    struct Taken<'a>(&'a Cell<u64>, u64);

    impl Drop for Taken<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() + self.1);
        }
    }

    /// The heap of a program that saw 64 GiB free, of which `free` are left when it allocates.
    fn heap(asked: Option<u64>, free: u64) -> Result<u64, Error> {
        let free = Cell::new(free * GIB);
        let settings = Settings {
            heap_size: asked.map(|gib| Size(gib * GIB)),
            ..Settings::default()
        };
        let capacity = Capacity {
            memory: 64 * GIB,
            threads: 100,
            resident_lanes: 0,
            call_stack_bytes: 0,
            parallelism: 1,
            par_lanes: 0,
        };
        let take = |bytes| {
            free.set(free.get().checked_sub(bytes).ok_or(Error::GpuFull {
                what: String::new(),
                option: "--heap-size",
            })?);
            Ok(Taken(&free, bytes))
        };
        let (plan, _arena) = allocate(&settings, capacity, 0, take, || Ok(free.get()))?;
        Ok(plan.heap_bytes / GIB)
    }

    #[test]
    fn the_default_heap_is_half_of_what_another_program_left() {
        let heaps = [64, 62, 34, 20].map(|free| heap(None, free).unwrap());
        assert_eq!(heaps, [32, 32, 17, 10]);
    }

    #[test]
    fn a_chosen_heap_is_given_whole_or_refused() {
        assert_eq!(heap(Some(32), 34).unwrap(), 32);
        let message = heap(Some(32), 20).unwrap_err().to_string();
        assert!(message.contains("with 20 GiB free"), "{message}");
    }
}

use std::sync::Mutex;
use std::vec::Vec;

use super::*;

/// A heap over zeroed host memory.
struct Fixture {
    heap: Heap,
    bytes: usize,
    _memory: Vec<u8>,
}

// SAFETY: the heap is made to be shared.
unsafe impl Sync for Fixture {}

#[derive(Clone, Copy)]
struct Block {
    address: usize,
    size: usize,
    align: usize,
}

impl Fixture {
    fn new(bytes: usize) -> Self {
        let mut memory = std::vec![0_u8; bytes + (2 << 20)];
        let start = memory
            .as_mut_ptr()
            .expose_provenance()
            .next_multiple_of(2 << 20) as u64;
        // SAFETY: the memory is zeroed and lives as long as the heap.
        let heap = unsafe {
            Heap::new(Extent {
                start,
                bytes: bytes as u64,
            })
        };
        Self {
            heap,
            bytes,
            _memory: memory,
        }
    }

    /// Marks both ends of the block with a byte of its address.
    fn alloc(&self, size: usize, align: usize) -> Option<Block> {
        let block = self.heap.alloc(size, align);
        if block.is_null() {
            return None;
        }
        assert_eq!(block.addr() % align, 0);
        for offset in [0, size - 1] {
            // SAFETY: the block has this size.
            unsafe { block.add(offset).write((block.addr() / 16 % 251) as u8) };
        }
        Some(Block {
            address: block.addr(),
            size,
            align,
        })
    }

    fn free(
        &self,
        Block {
            address,
            size,
            align,
        }: Block,
    ) {
        let block = ptr::with_exposed_provenance_mut::<u8>(address);
        // SAFETY: the block came from `alloc`.
        unsafe {
            assert_eq!(
                [*block, *block.add(size - 1)],
                [(address / 16 % 251) as u8; 2]
            );
            self.heap.dealloc(block, size, align);
        }
    }

    fn assert_empty(&self) {
        let everything = self.bytes - heap_table_bytes(self.bytes as u64) as usize;
        assert!(self.alloc(everything + 1, 1).is_none());
        self.free(self.alloc(everything, 1).expect("free space coalesces"));
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn size(&mut self, doublings: usize) -> usize {
        let top = 2 << self.below(doublings);
        1 + self.below(top)
    }
}

#[test]
fn classes_are_the_smallest_that_fit_and_keep_alignment() {
    for size in 1..=Class::LARGEST {
        let class = Class::of(size);
        assert!(class.size() as usize >= size);
        assert!(class.0 == 0 || (Class(class.0 - 1).size() as usize) < size);
        assert!(class.size().trailing_zeros() >= size.trailing_zeros());
        assert!((8..=4096).contains(&class.capacity()));
    }
}

#[test]
fn tables_fit_the_room_that_the_launcher_zeroes() {
    for bytes in [4 << 20, 6 << 20, 64 << 20, 130 << 20] {
        let fixture = Fixture::new(bytes);
        let blocks: Vec<_> = std::iter::from_fn(|| fixture.alloc(8000, 8)).collect();
        blocks.into_iter().for_each(|block| fixture.free(block));
        fixture.assert_empty();
    }
}

#[test]
fn live_blocks_never_overlap_at_any_alignment() {
    let (fixture, mut random) = (Fixture::new(512 << 20), Random(1));
    let mut blocks: Vec<_> = (0..600)
        .map(|_| {
            fixture
                .alloc(random.size(21), 1 << random.below(23))
                .unwrap()
        })
        .collect();
    blocks.sort_by_key(|block| block.address);
    assert!(
        blocks
            .windows(2)
            .all(|pair| pair[0].address + pair[0].size <= pair[1].address)
    );
    blocks.into_iter().for_each(|block| fixture.free(block));
    fixture.assert_empty();
}

#[test]
fn threads_that_free_each_others_blocks_lose_nothing() {
    let fixture = Fixture::new(256 << 20);
    let shelves: Vec<Mutex<Option<Block>>> = (0..512).map(|_| Mutex::new(None)).collect();
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (fixture, shelves) = (&fixture, &shelves);
            scope.spawn(move || {
                let mut random = Random(seed);
                for _ in 0..40_000 {
                    let block = fixture.alloc(random.size(19), 8).unwrap();
                    let old = shelves[random.below(512)].lock().unwrap().replace(block);
                    old.into_iter().for_each(|old| fixture.free(old));
                }
            });
        }
    });
    shelves
        .iter()
        .filter_map(|shelf| *shelf.lock().unwrap())
        .for_each(|block| fixture.free(block));
    fixture.assert_empty();
}

#[test]
fn a_fresh_slab_gives_the_blocks_that_follow() {
    let Fixture { heap, .. } = &Fixture::new(4 << 20);
    let (first, mut taken) = (heap.alloc(48, 8).addr(), Vec::new());
    heap.slabs
        .take_more(first, Class::of(48), 15, &heap.pages, |address| {
            taken.push(address)
        });
    assert!(
        taken
            .into_iter()
            .eq((1..16).rev().map(|block| first + block * 48))
    );
    assert_eq!(heap.alloc(48, 8).addr(), first + 16 * 48);
}

#[test]
fn threads_that_take_and_free_in_batches_never_share_a_block() {
    let fixture = Fixture::new(4 << 20);
    let (heap, owned) = (&fixture, Mutex::new(std::collections::HashSet::new()));
    let churn = |seed| {
        let (mut random, mut live, mut extra) = (Random(seed), Vec::new(), 0);
        for _ in 0..3000 {
            let (size, Heap { slabs, pages, .. }) = ([48, 240][random.below(2)], &heap.heap);
            let first = heap.heap.alloc(size, 8).addr();
            let mut taken = std::vec![first];
            let wanted = 1 + random.below(90) as u32;
            slabs.take_more(first, Class::of(size), wanted, pages, |address| {
                taken.push(address)
            });
            extra += taken.len() - 1;
            for address in taken {
                assert!(address % PAGE_BYTES + size <= PAGE_BYTES);
                assert!(owned.lock().unwrap().insert(address));
                live.push((address, size));
            }
            while live.len() > 500 {
                let start = random.below(live.len());
                let end = live.len().min(start + 1 + random.below(20));
                let freed = live.drain(start..end).map(|(address, size)| {
                    owned.lock().unwrap().remove(&address);
                    (Class::of(size), address)
                });
                slabs.free_all(freed, pages);
            }
        }
        assert!(extra > 0);
        live
    };
    let live: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..6)
            .map(|seed| scope.spawn(move || churn(seed)))
            .collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    for (address, size) in live {
        fixture
            .heap
            .slabs
            .free(address, Class::of(size), &fixture.heap.pages);
    }
    fixture.assert_empty();
}

#[test]
fn threads_that_race_for_long_runs_never_share_a_page() {
    // Far more than is ever live, since a search skips room that is taken only for a moment.
    let fixture = Fixture::new(4 << 30);
    let live: Mutex<Vec<Block>> = Mutex::default();
    std::thread::scope(|scope| {
        for seed in 0..6 {
            let (fixture, live) = (&fixture, &live);
            scope.spawn(move || {
                let mut random = Random(seed);
                for round in 0..3000 {
                    let size = if round % 2 == 0 {
                        1 << 20
                    } else {
                        (30 << 20) + random.below(50 << 20)
                    };
                    let block = fixture.alloc(size, 8).unwrap();
                    let is_apart = |other: &Block| {
                        other.address + other.size <= block.address
                            || block.address + size <= other.address
                    };
                    {
                        let mut live = live.lock().unwrap();
                        assert!(live.iter().all(is_apart));
                        live.push(block);
                    }
                    std::thread::yield_now();
                    live.lock()
                        .unwrap()
                        .retain(|other| other.address != block.address);
                    fixture.free(block);
                }
            });
        }
    });
    fixture.assert_empty();
}

#[test]
fn runs_grow_and_shrink_in_place() {
    let fixture = Fixture::new(64 << 20);
    let layout = |size| Layout::from_size_align(size, 8).unwrap();
    let block = fixture.heap.alloc(4 << 20, 8);
    // SAFETY: each call passes the block's size at that point.
    unsafe {
        assert!(
            fixture
                .heap
                .resize_in_place(block, layout(4 << 20), 60 << 20)
        );
        assert!(
            !fixture
                .heap
                .resize_in_place(block, layout(60 << 20), 64 << 20)
        );
        assert!(
            fixture
                .heap
                .resize_in_place(block, layout(60 << 20), 1 << 20)
        );
        fixture.heap.dealloc(block, 1 << 20, 8);
    }
    fixture.assert_empty();
}

#[test]
fn four_fifths_of_the_heap_stay_usable_after_churn() {
    for doublings in [13, 17, 20] {
        let (fixture, mut random) = (Fixture::new(1 << 30), Random(7));
        let mut live: Vec<Block> = Vec::new();
        let mut used = 0;
        for _ in 0..6 {
            while used > fixture.bytes / 2 {
                let block = live.swap_remove(random.below(live.len()));
                used -= block.size;
                fixture.free(block);
            }
            while let Some(block) = fixture.alloc(random.size(doublings), 8) {
                used += block.size;
                live.push(block);
            }
        }
        assert!(
            used * 5 >= fixture.bytes * 4,
            "{} % with sizes to 2^{doublings}",
            used * 100 / fixture.bytes
        );
    }
}

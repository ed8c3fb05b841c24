use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::slice;

use libc::*;

unsafe fn sum(start: *mut c_void, length: usize) -> u64 {
    slice::from_raw_parts(start.cast::<u8>(), length)
        .iter()
        .map(|&byte| u64::from(byte))
        .sum()
}

pub unsafe fn run() {
    let mut block = calloc(100, 3);
    memset(block, 2, 200);
    block = realloc(block, 700_000);
    println!(
        "{} {} {}",
        sum(block, 300),
        block.addr() % 16,
        malloc_usable_size(block) >= 700_000
    );
    free(block);
    show!(posix_memalign(&mut block, 3, 10));
    show!(posix_memalign(&mut block, 8192, 10) as usize + block.addr() % 8192);
    free(block);
    println!(
        "{}",
        std::hint::black_box(calloc(std::hint::black_box(usize::MAX), 2)).is_null()
    );

    const BOTH: c_int = PROT_READ | PROT_WRITE;
    let mut pages = mmap(
        null_mut(),
        4 * 4096,
        BOTH,
        MAP_PRIVATE | MAP_ANONYMOUS,
        -1,
        0,
    );
    memset(pages, 1, 4 * 4096);
    show!(madvise(pages.add(4096), 4096, MADV_DONTNEED));
    show!(munmap(pages.add(3 * 4096), 4096));
    show!(munmap(pages.add(1), 4096));
    pages = mremap(pages, 3 * 4096, 1 << 20, MREMAP_MAYMOVE);
    println!("{} {}", sum(pages, 1 << 20), pages.addr() % 4096);
    show!(munmap(pages, 1 << 20));

    std::fs::write("mapped", [3; 10_000]).unwrap();
    let file = std::fs::File::open("mapped").unwrap();
    let view = mmap64(
        null_mut(),
        10_000 - 4096,
        PROT_READ,
        MAP_SHARED,
        file.as_raw_fd(),
        4096,
    );
    let copy = mmap(null_mut(), 100, BOTH, MAP_PRIVATE, file.as_raw_fd(), 0);
    memset(copy, 0, 50);
    println!(
        "{} {} {}",
        sum(view, 8192),
        sum(copy, 100),
        std::fs::read("mapped").unwrap()[0]
    );
    show!(mmap(null_mut(), 100, PROT_READ, MAP_SHARED, file.as_raw_fd(), 5) as isize);
    show!(mmap(null_mut(), 100, PROT_READ, MAP_SHARED, 900, 0) as isize);
}

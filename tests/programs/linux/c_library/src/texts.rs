use std::hint::black_box;
use std::ptr::null_mut;

use libc::*;

use crate::text;

unsafe extern "C" {
    safe fn cbrt(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
    safe fn hypotf(x: f32, y: f32) -> f32;
    safe fn floor(x: f64) -> f64;
}

pub unsafe fn run() {
    let words = black_box([c"", c"a", c"Ab", c"abc", c"b\xff", c"cabca"]).map(|word| word.as_ptr());
    for a in words {
        let offset = |found: *mut c_char| (!found.is_null()).then(|| found.offset_from(a));
        print!(
            "{:?}",
            (strnlen(a, 2), offset(strchr(a, 0)), offset(strrchr(a, 97)))
        );
        for b in words {
            let orders = [strcmp(a, b), strncmp(a, b, 1), strcasecmp(a, b)].map(i32::signum);
            print!(
                " {orders:?}{:?}",
                (offset(strstr(a, b)), offset(strpbrk(a, b)), strspn(a, b))
            );
        }
        let mut joined = [1; 16];
        strncpy(joined.as_mut_ptr(), a, 8);
        let copy = strndup(strncat(joined.as_mut_ptr(), words[3], 2), 6);
        println!(" {}", text(copy));
        free(copy.cast());
    }
    for (number, base) in [
        (c" -0x1fz", 0),
        (c"0x", 16),
        (c"017", 0),
        (c"+zz", 36),
        (c"-", 10),
        (c"99999999999999999999", 10),
    ] {
        let mut end = null_mut();
        *__errno_location() = 0;
        let both = (
            strtol(number.as_ptr(), &mut end, base),
            strtoul(number.as_ptr(), null_mut(), base),
            *__errno_location(),
        );
        println!("{both:?} {:?}", text(end));
    }
    let classes = [
        isalnum, isblank, iscntrl, isgraph, isprint, ispunct, isspace, isxdigit,
    ];
    println!(
        "{:?}",
        classes.map(|class| (-1..256).filter(|&byte| class(byte) != 0).sum::<i32>())
    );
    let mut short = [0; 8];
    show!(strerror_r(ENOENT, short.as_mut_ptr(), 8));
    println!("{} / {}", text(short.as_ptr()), text(strerror(EAGAIN)));

    unsafe extern "C" fn order(a: *const c_void, b: *const c_void) -> c_int {
        (*a.cast::<[u8; 3]>()).cmp(&*b.cast()) as c_int
    }
    let mut items: Vec<[u8; 3]> = (0..200_u32)
        .map(|index| [(index * 37 % 11) as u8, (index * 91) as u8, 0])
        .collect();
    qsort(items.as_mut_ptr().cast(), 200, 3, Some(order));
    let found = bsearch(
        items[77].as_ptr().cast(),
        items.as_ptr().cast(),
        200,
        3,
        Some(order),
    );
    println!(
        "{} {}",
        items.is_sorted(),
        found.byte_offset_from(items.as_ptr())
    );
    let x = black_box(2.5);
    println!(
        "{:.12} {:.12} {:.12} {:.5} {}",
        cbrt(x),
        erf(x),
        tgamma(x),
        hypotf(x as f32, 6.0),
        floor(x)
    );
}

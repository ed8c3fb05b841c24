//! A missing function is a build error that names it, its caller and the caller's crate.
//@ build-error: not_in_any_library
//@ build-error: undefined_symbol::calls_c

unsafe extern "C" {
    safe fn not_in_any_library() -> i32;
}

#[inline(never)]
fn calls_c() -> i32 {
    not_in_any_library()
}

fn main() {
    println!("{}", calls_c());
}

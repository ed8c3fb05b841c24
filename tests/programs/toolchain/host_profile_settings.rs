//! Settings written for the host do not stop a GPU build.
//@ profile: release
//@ rustc-flags: -Clto=fat -Cstrip=symbols -Ctarget-cpu=native -Ccodegen-units=1 -Cdebuginfo=2
//@ rustc-flags: -Csplit-debuginfo=packed -Coverflow-checks -Clink-arg=-Wl,-z,now

fn main() {
    let overflowed = std::panic::catch_unwind(|| std::hint::black_box(u8::MAX) + 1);
    println!("{:?}", overflowed.ok());
}

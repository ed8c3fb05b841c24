//! A kernel crate of hand-written entries that use std.

/// # Safety
///
/// One lane runs it, and `result` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "gpu-kernel" fn everything(result: *mut u32) {
    let sum: u32 = Vec::from_iter(1..=100).iter().sum();
    println!("the sum is {sum}");
    let path = std::env::temp_dir().join(format!("gpustd-everything-{}", std::process::id()));
    std::fs::write(path, sum.to_string()).unwrap();
    let value = std::thread::spawn(move || sum + 1).join().unwrap();
    // SAFETY: the caller's promise.
    unsafe { result.write(value) };
}

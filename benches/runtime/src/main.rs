//! The cases that time std and the device runtime. Built natively, it is the baseline of `spawn`.

#[cfg(target_os = "cuda")]
extern crate gpustd_libc;

mod bulk;
#[cfg(target_os = "cuda")]
mod calls;
mod heap;
#[path = "../../measure.rs"]
mod measure;
mod threads;

fn main() {
    let case = measure::Case::from_arguments();
    let run = match case.name.as_str() {
        #[cfg(target_os = "cuda")]
        "hostcall_latency" => calls::latency,
        #[cfg(target_os = "cuda")]
        "hostcall_rate" => calls::rate,
        #[cfg(target_os = "cuda")]
        "println" => calls::print,
        "alloc" => heap::boxes,
        "alloc_mixed" => heap::mixed,
        "alloc_single" => heap::single,
        "heap_churn" => heap::churn,
        "spawn" => threads::spawn,
        "par_call" => threads::par_call,
        "make_file" => bulk::make_file,
        "file_read" => bulk::file_read,
        "file_write" => bulk::file_write,
        "copy_large" => bulk::copy_large,
        "copy_small" => bulk::copy_small,
        other => panic!("there is no case {other}"),
    };
    run(&case);
}

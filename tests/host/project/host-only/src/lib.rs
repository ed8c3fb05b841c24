//! A dependency that a GPU cannot build.

#[cfg(target_os = "cuda")]
compile_error!("this crate is for the host");

pub const READY: u32 = 1;

pub struct Connection;

pub trait Greet {
    fn greet(&self) -> &'static str {
        "hello"
    }
}

impl<T> Greet for T {}

//! The C library: the functions that the `libc` crate declares for Linux on x86-64, with its layouts and `errno`.
//!
//! It depends on the runtime, and on the `libc` crate for types and constants alone. std depends on it.
//!
//! `host` sends a system call to the host. `syscall` is Linux's whole interface: it serves a call on the device
//! where that is the place for it, and otherwise asks the host. The other modules hold the C functions.
//!
//! Each function asks of its caller what its namesake in C does, which is why its unsafe code is sound. A variadic one
//! is defined with all the arguments that it can have, and the linker fits each call to that. The linker also lets
//! a program define any of these names for itself, and takes `open64` and the like to mean `open`.
#![no_std]
#![feature(allocator_api, btreemap_alloc, thread_local)]
#![allow(unsafe_op_in_unsafe_fn, reason = "see above")]

extern crate alloc;

mod accounts;
mod direct;
mod directories;
mod environment;
pub mod errno;
mod export;
mod files;
mod futex;
mod host;
mod io;
mod lookup;
mod machine;
mod malloc;
mod mapping;
mod numbers;
mod process;
mod pthread;
mod refused;
mod signal_sets;
mod signals;
mod sockets;
mod storage;
mod strings;
mod syscall;
mod terminal;
mod time;

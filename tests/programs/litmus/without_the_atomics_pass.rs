//! The litmus tests can fail: with atomics as LLVM emits them, they see forbidden outcomes.
//@ no-native
//@ only: cuda
//@ profile: release
//@ rustc-flags: -Clink-arg=--unordered-atomics
//@ args: 64 1000
//@ exit: 1
//@ stdout: the model is broken
#[path = "memory_model.rs"]
mod memory_model;

fn main() {
    memory_model::main();
}

//! How a typed kernel's arguments cross from the host to its lanes. Only the macros name any of this.
//!
//! Each argument is two parameters of the entry: a pointer, null for a value, and a `Slot` that
//! holds the value or the buffer's lengths. The pointer stays a parameter of its own so that the
//! optimiser knows that it leads to global memory.

#[cfg(target_os = "cuda")]
pub mod exit;
pub mod kind;
pub mod options;
pub mod parameter;
pub mod signature;

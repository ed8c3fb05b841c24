//! The cpu device: the same lowered program, compiled for the host.
//!
//! A worker is a host thread. A kernel's blocks are shared among host threads, and a block's lanes
//! are fibers that yield at barriers, shuffles and waits. It proves nothing about PTX, a GPU's memory
//! ordering or speed.

mod block;
mod faults;
mod grid;
mod library;
mod primitives;
mod program;
mod queue;

pub(crate) use grid::Grid;
pub(crate) use library::Entry;
pub(crate) use program::{Program, Resources};
pub(crate) use queue::Queue;

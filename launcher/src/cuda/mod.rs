//! The cuda device, over the driver API.
//!
//! While a kernel waits for the host, anything that waits for the whole GPU would deadlock: allocating
//! or freeing memory, loading code, making streams, growing the stack and the null stream. So all of that is done
//! before the first thread starts.

mod arena;
mod array;
mod context;
mod driver;
mod event;
mod frames;
mod graph;
mod jit;
mod load;
mod memory;
mod module;
mod pool;
mod program;
mod spare_streams;
mod stream;
pub(crate) mod sys;
mod tensor_map;
mod transfers;

pub(crate) use array::Array;
pub use array::{ArrayShape, Sampling};
pub use context::Context;
pub use driver::{GpuInfo, gpus};
pub(crate) use driver::{describe, failure};
pub(crate) use event::Event;
pub(crate) use graph::Graph;
pub use load::{Inspection, inspect};
pub(crate) use memory::PinnedMemory;
pub(crate) use module::{Function, Module};
pub(crate) use pool::Pool;
pub(crate) use program::Program;
pub(crate) use stream::Stream;
pub use tensor_map::TensorMap;

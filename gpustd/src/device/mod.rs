//! What the lanes of a kernel use.

mod lane;
mod primitive;
mod word;

pub use lane::{Lane, WARP_SIZE};
pub use word::Word;

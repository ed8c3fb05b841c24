//! Kernels that multiply matrices on the tensor cores.
//!
//! A kernel that takes a [`Block`] runs once for each tile of its output, and is written as if one thread did that.
//! It fetches [`Operand`]s from a [`Matrix`], adds their products to a [`Tile`], and stores that:
//!
//! ```no_run
//! use gpustd::tile::{Block, Matrix};
//!
//! fn layer(x: Matrix<f32>, weights: Matrix<f32>, bias: &[f32], out: Block<f32, 128, 128>) {
//!     let rows = x.across::<128, 64>(out.row(), 0);
//!     let columns = weights.down::<64, 128>(0, out.column());
//!     let mut sums = out.zeros();
//!     out.for_each(rows, columns, x.columns().div_ceil(64), |_, x, w| sums.add_product(x, w));
//!     out.store_with(&sums, |sum, _, column| (sum + bias[column]).max(0.0));
//! }
//! ```
//!
//! `docs/tiles.md` has the rules, and what each architecture does.

mod block;
mod column;
mod crew;
mod fetch;
mod layout;
mod left;
mod matrix;
mod multiply;
mod operand;
mod pipeline;
mod registers;
mod store;

pub use block::Block;
pub use column::Column;
pub(crate) use matrix::Extent;
pub use matrix::{Matrix, Run};
pub use operand::{Operand, Room};
pub use registers::Tile;

pub use crate::device::number::Number;

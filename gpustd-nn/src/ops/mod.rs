//! The operations on tensors. Each file checks its arguments, launches its kernels and records its gradient.

pub mod attention;
mod copy;
mod create;
mod custom;
mod function;
mod index;
mod loss;
pub mod map;
mod multiply;
mod norm;
mod product;
mod read;
mod reduce;
mod softmax;
mod view;
pub mod window;

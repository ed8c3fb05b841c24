//! Layers, with PyTorch's names for their parameters and its starting values.

mod attention;
mod norm;
mod plain;
mod weighted;

pub use attention::MultiheadAttention;
pub use norm::{BatchNorm2d, LayerNorm};
pub use plain::{
    AvgPool2d, Dropout, Flatten, Gelu, MaxPool2d, Relu, Sequential, Sigmoid, Silu, Softmax,
};
pub use weighted::{Conv2d, Embedding, Linear};

//! Tensors, autograd and neural networks, in Rust down to the kernels.
//!
//! ```
//! use gpustd_nn::layers::Linear;
//! use gpustd_nn::{Layer, Optimizer, Rule, Tensor, schedule};
//!
//! let model = Linear::new(2, 1)?;
//! let mut optimizer = Optimizer::new(&model, Rule::Sgd { momentum: 0.5 }, schedule::constant(0.2))?;
//! let x = Tensor::from_slice(&[0.0_f32, 1.0, 1.0, 0.0, 1.0, 1.0], &[3, 2])?;
//! let y = Tensor::from_slice(&[2.0_f32, 3.0, 5.0], &[3, 1])?;
//! for _ in 0..200 {
//!     model.forward(&x)?.mse(&y)?.backward()?;
//!     optimizer.step()?;
//! }
//! assert!(model.forward(&x)?.mse(&y)?.item::<f32>()? < 1e-4);
//! # Ok::<(), gpustd_nn::Error>(())
//! ```
//!
//! The same source runs in a host program and in a program on the GPU. The crate uses only the public interface of `gpustd`,
//! and only the part that both have. `docs/nn.md` is the guide.

mod backward;
mod dtype;
mod error;
mod graph;
pub mod layers;
mod layout;
mod loss_scale;
mod module;
mod ops;
mod optimizer;
mod parameter;
mod random;
pub mod schedule;
mod scope;
mod storage;
mod tensor;
mod weights;

pub use dtype::{DType, Element};
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use loss_scale::LossScale;
pub use module::{Layer, Mode, Module, Visitor};
pub use ops::attention::{KvCache, Mask};
pub use ops::map::Operand;
pub use ops::window::Window;
pub use optimizer::{Optimizer, Rule};
pub use parameter::Parameter;
pub use random::{next_seed, seed};
pub use scope::{autocast, no_grad};
pub use storage::{release_memory, reserved_bytes, synchronize};
pub use tensor::Tensor;
pub use weights::{load_tensors, save_tensors};

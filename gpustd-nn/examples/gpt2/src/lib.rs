//! GPT-2, by Radford, Wu, Child, Luan, Amodei and Sutskever of OpenAI. It depends on `gpustd-nn`, and on `gpustd` for the
//! decoder's kernel.

mod decoder;
mod generate;
mod model;
mod step;
mod train;

pub use decoder::Decoder;
pub use generate::Generator;
pub use model::{Config, Gpt2};
pub use train::{optimizer, train_step};

/// The token between two texts.
pub const END_OF_TEXT: u32 = 50_256;

/// The folder of OpenAI's weights, which are fetched the first time.
pub fn pretrained() -> anyhow::Result<std::path::PathBuf> {
    hub::fetch(
        "openai-community/gpt2",
        &["config.json", "model.safetensors"],
    )
}

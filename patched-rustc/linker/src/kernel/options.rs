//! What `#[kernel]` records of a kernel beside its signature.

use gpustd_image::{Kernel, Limits};

use crate::llvm::Value;
use crate::{Error, symbols};

/// Followed by a kernel's name, a static that holds its [`Limits`] and [`Options`] as little-endian words.
pub const PREFIX: &str = "__gpustd_options_";

/// The most lanes of a multiprocessor whose kernel has the registers that std needs.
const STD_LANES: u32 = 1024;

#[derive(Clone, Copy, Default)]
pub struct Options {
    min_blocks: u32,
    /// A bit for each argument whose address is that of a tensor map, which the launch passes by value.
    tensor_maps: u64,
}

impl Options {
    pub fn read(bytes: &[u8]) -> (Self, Limits) {
        let words: &[[u8; 4]] = bytes.as_chunks().0;
        let word = |index: usize| words.get(index).copied().map_or(0, u32::from_le_bytes);
        let limits = Limits {
            target: word(0),
            max_lanes: word(1),
            cluster: word(2),
            tile: [word(3), word(4)],
            shared_bytes: 0,
        };
        let options = Self {
            min_blocks: word(5),
            tensor_maps: u64::from(word(6)) | u64::from(word(7)) << 32,
        };
        (options, limits)
    }

    /// Each argument is two parameters, of which the first is its address.
    pub fn is_tensor_map(&self, parameter: usize) -> bool {
        let bits: Option<u64> = self.tensor_maps.checked_shr(parameter as u32 / 2);
        parameter.is_multiple_of(2) && bits.is_some_and(|bits| bits & 1 != 0)
    }

    /// Tells ptxas of the launches that `entry` will have.
    pub fn declare(&self, entry: Value, kernel: &Kernel) -> Result<(), Error> {
        let tag = |key: &str, number: u32| {
            if number != 0 {
                entry.set_tag(key, &number.to_string());
            }
        };
        tag(symbols::CLUSTER, kernel.limits.cluster);
        if !kernel.needs_context {
            tag("nvvm.maxntid", kernel.limits.max_lanes);
            tag("nvvm.minctasm", self.min_blocks);
        } else if self.min_blocks * kernel.limits.max_lanes.next_multiple_of(32) > STD_LANES {
            return Err(Error::Kernel {
                name: entry.name(),
                problem: format!(
                    "uses std, so `min_blocks` times `max_lanes` may be {STD_LANES} at most"
                ),
            });
        }
        Ok(())
    }
}

//! What an image says about its contents. A change to these types is a new format version.

use serde::{Deserialize, Serialize};

use crate::{Arch, Error, Target};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// False for an image of kernels alone.
    pub has_main: bool,
    /// The bytes of a stack area that thread-locals and the runtime take.
    pub stack_overhead: u64,
    pub parts: Vec<Part>,
    /// On the device, a kernel's address is one more than its index here.
    pub kernels: Vec<Kernel>,
    pub cpu: Option<CpuCode>,
    /// What all the PTX is written for, at least. It is stored with the variants.
    #[serde(skip)]
    pub floor: Target,
}

impl Manifest {
    /// Whether the program has a kernel of its own. Only such a one can panic, or need a stack.
    pub fn has_own_kernels(&self) -> bool {
        self.kernels.iter().any(|kernel| !kernel.is_runtime())
    }
}

/// A piece of PTX that is assembled by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    /// None for a kernel that calls nothing outside its part.
    pub max_registers: Option<u32>,
    /// The crates whose functions are here, each with its number of LLVM instructions.
    pub crates: Vec<(String, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    /// The name by which it is launched.
    pub name: String,
    /// Its entry in the PTX and in the cpu device's object.
    pub symbol: String,
    /// The index of its part.
    pub part: u32,
    /// Without the hidden status that follows them.
    pub parameters: Vec<Parameter>,
    /// Its Rust signature, if a macro recorded one.
    pub signature: Option<String>,
    /// Whether its lanes claim stacks.
    pub needs_context: bool,
    /// They are stored with the variants.
    #[serde(skip)]
    pub limits: Limits,
}

/// What a kernel asks of its launches. Zero asks nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// The [code](Target::from_code) of the one target that it has code for.
    pub target: u32,
    pub max_lanes: u32,
    /// The blocks along x that run together.
    pub cluster: u32,
    /// The rows and columns of the output that each block computes.
    pub tile: [u32; 2],
    /// The shared memory that it declares.
    pub shared_bytes: u32,
}

impl Limits {
    pub fn has_tiles(&self) -> bool {
        !self.tile.contains(&0)
    }

    /// Why the kernel cannot have this grid and block.
    pub fn misshape(&self, grid: [u32; 3], block: [u32; 3]) -> Option<String> {
        let Self {
            max_lanes, cluster, ..
        } = *self;
        let lanes: u32 = block.iter().product();
        if max_lanes != 0 && lanes > max_lanes {
            return Some(format!(
                "the block has {lanes} lanes, and the kernel's `max_lanes` is {max_lanes}"
            ));
        }
        let [blocks, ..] = grid;
        (!blocks.is_multiple_of(cluster.max(1)))
            .then(|| format!("the grid's x is {blocks}, which is no multiple of the kernel's `cluster` of {cluster}"))
    }
}

/// A kernel's name without its path.
pub fn plain_name(path: &str) -> &str {
    path.rsplit_once("::").map_or(path, |(_, name)| name)
}

impl Kernel {
    /// Why it cannot run on a kind of GPU or, without one, on the cpu device.
    pub fn misfit(&self, gpu: Option<Arch>) -> Option<String> {
        let (name, code): (&str, u32) = (&self.name, self.limits.target);
        let target: Target = (code != 0).then(|| Target::from_code(code))?;
        let device: String = match gpu {
            Some(gpu) if target.runs_on(gpu) => return None,
            Some(gpu) => gpu.to_string(),
            None => "the cpu device".to_owned(),
        };
        Some(format!(
            "the kernel `{name}` has no variant for {device}: it needs {target}"
        ))
    }

    /// Whether it is one of those with which the runtime does std's bulk operations.
    pub fn is_runtime(&self) -> bool {
        self.name.starts_with("gpustd_libc::bulk::") && !self.needs_context
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub size: u32,
    pub align: u32,
}

impl Parameter {
    /// A `CUtensorMap`. No other parameter is aligned so.
    pub const TENSOR_MAP: Self = Self {
        size: 128,
        align: 64,
    };
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuCode {
    /// As in `std::env::consts::ARCH`.
    pub architecture: String,
}

/// The most memory that decoding a manifest may ask for.
const LIMIT: usize = 16 << 20;

impl Manifest {
    pub(crate) fn encode(&self) -> Vec<u8> {
        bincode::serde::encode_to_vec(self, bincode::config::standard())
            .expect("plain data always encodes")
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let config = bincode::config::standard().with_limit::<LIMIT>();
        match bincode::serde::borrow_decode_from_slice::<Self, _>(bytes, config) {
            Ok((manifest, read)) if read == bytes.len() && manifest.is_consistent() => Ok(manifest),
            _ => Err(Error::Damaged("its manifest cannot be read")),
        }
    }

    fn is_consistent(&self) -> bool {
        self.stack_overhead < 1 << 31
            && self.kernels.iter().all(|kernel| {
                (kernel.part as usize) < self.parts.len()
                    && kernel
                        .parameters
                        .iter()
                        .all(|parameter| parameter.align.is_power_of_two())
            })
    }
}

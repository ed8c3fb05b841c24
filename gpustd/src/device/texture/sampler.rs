//! How a texture is read between and beyond its texels.

/// What lies between the centres of texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Filter {
    /// The texel that holds the point.
    #[default]
    Nearest,
    /// A mix of the texels around the point, by their distance in 256ths.
    Linear,
}

/// What lies beyond the array's edges. CUDA calls this the address mode, and gives these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Edge {
    /// The array again. It needs normalised coordinates.
    Wrap = 0,
    /// The texel at the edge.
    #[default]
    Clamp = 1,
    /// The array's mirror image, and then the array again. It needs normalised coordinates.
    Mirror = 2,
    /// Zeros.
    Border = 3,
}

/// How a kernel's [`Texture`](crate::device::Texture) reads its array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Sampler {
    pub(crate) filter: Filter,
    pub(crate) edge: Edge,
    pub(crate) is_normalised: bool,
}

impl Sampler {
    /// Coordinates count texels, so the first one's centre is at 0.5.
    pub const fn new(filter: Filter, edge: Edge) -> Self {
        Self {
            filter,
            edge,
            is_normalised: false,
        }
    }

    /// Coordinates go from 0 to 1 across the array instead.
    #[must_use]
    pub const fn normalised(self) -> Self {
        Self {
            is_normalised: true,
            ..self
        }
    }
}

/// An array as the host passes it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Binding {
    /// A GPU's texture or surface object, or the address of the first texel.
    pub(crate) handle: u64,
    /// 1 for a dimension that the array lacks.
    pub(crate) size: [u32; 3],
    pub(crate) sampler: Sampler,
}

//! Sizes and positions in three dimensions.

/// The size of a grid or a block, or a position in one.
///
/// A number, a pair or a triple converts to a size whose other dimensions are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Dim3 {
    /// The dimension that varies fastest.
    pub x: u32,
    /// The second dimension.
    pub y: u32,
    /// The dimension that varies slowest.
    pub z: u32,
}

impl Dim3 {
    /// Whether a grid of this many such blocks has so few lanes that each has its own index.
    #[cfg(feature = "std")]
    pub(crate) fn can_number(self, block: Self) -> bool {
        let sizes = [self.x, self.y, self.z, block.x, block.y, block.z];
        let times = |lanes: usize, size: &u32| lanes.checked_mul(*size as usize);
        sizes.iter().try_fold(1, times).is_some()
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(u32, u32)> for Dim3 {
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(u32, u32, u32)> for Dim3 {
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self { x, y, z }
    }
}

impl From<Dim3> for [u32; 3] {
    fn from(Dim3 { x, y, z }: Dim3) -> Self {
        [x, y, z]
    }
}

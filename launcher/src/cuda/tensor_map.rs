//! Describing a matrix to the copy engine.

use super::Context;
use super::driver::{check, pointer};
use super::sys;
use crate::Error;

/// A `CUtensorMap`.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct TensorMap(pub [u8; 128]);

/// The rows and the bytes of a box.
const BOX: [u32; 2] = [64, 128];
const SWIZZLE_128: u32 = 3;
const L2_PROMOTION_128: u32 = 2;

impl TensorMap {
    /// Of a row-major matrix whose elements have 2 or 4 bytes.
    pub(crate) fn new(
        context: &Context,
        address: u64,
        [rows, columns]: [u32; 2],
        size: u32,
    ) -> Result<Self, Error> {
        // The unsigned integers of those sizes are types 1 and 2.
        let (mut map, element): (Self, u32) = (Self([0; 128]), size / 2);
        let (sizes, stride): ([u64; 2], u64) = (
            [columns.into(), rows.into()],
            u64::from(columns) * u64::from(size),
        );
        let (of_box, steps): ([u32; 2], [u32; 2]) = ([BOX[1] / size, BOX[0]], [1; 2]);
        context.bind();
        // SAFETY: the map is aligned, and each array has the length that two dimensions need.
        let result = unsafe {
            sys::cuTensorMapEncodeTiled(
                (&raw mut map).cast(),
                element,
                2,
                address,
                pointer(&sizes),
                pointer(&stride),
                pointer(&of_box),
                pointer(&steps),
                0,
                SWIZZLE_128,
                L2_PROMOTION_128,
                0,
            )
        };
        check(result, "describe a matrix").map(|()| map)
    }
}

//! Checking the sizes that come with a buffer. A program on the device has these checks too.

use std::ops::{Bound, Range, RangeBounds};

use super::{Error, Result};
use crate::tile::Extent;

/// What every buffer is aligned to.
pub(super) const ALIGN: usize = 256;
#[cfg(not(target_os = "cuda"))]
const _: () = assert!(ALIGN == gpustd_launcher::queue::ALIGN);

pub(super) fn bytes_of<T>(len: usize) -> Result<usize> {
    const {
        assert!(
            align_of::<T>() <= ALIGN,
            "an element may be aligned to 256 bytes at most"
        )
    };
    let bytes = len as u128 * size_of::<T>() as u128;
    isize::try_from(bytes)
        .map(|bytes| bytes as usize)
        .map_err(|_| Error::OutOfMemory { bytes })
}

pub(super) fn check_lengths(from: usize, to: usize) -> Result<()> {
    if from == to {
        return Ok(());
    }
    Err(Error::InvalidArguments(format!(
        "cannot copy {from} elements to a place for {to}; the lengths must be equal"
    )))
}

/// The places of a view of `len` elements.
pub(super) fn within(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start: u128 = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&before) => before as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end: u128 = match range.end_bound() {
        Bound::Included(&last) => last as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        return Err(Error::InvalidArguments(format!(
            "cannot take a view of {start}..{end} from {} elements",
            len
        )));
    }
    Ok(start as usize..end as usize)
}

/// The matrix of `len` elements at `address`.
pub(super) fn extent(address: u64, len: usize, rows: usize, columns: usize) -> Result<Extent> {
    if rows.max(columns) > Extent::MOST {
        return Err(Error::InvalidArguments(format!(
            "a matrix has {rows} rows and {columns} columns, and may have {} of each",
            Extent::MOST
        )));
    } else if rows * columns != len {
        return Err(Error::InvalidArguments(format!(
            "a matrix of {rows} rows and {columns} columns has {} elements, and its buffer has {len}",
            rows * columns
        )));
    }
    let (rows, columns): (u32, u32) = (rows as u32, columns as u32);
    Ok(Extent {
        address,
        rows,
        columns,
    })
}

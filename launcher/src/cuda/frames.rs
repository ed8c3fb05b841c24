//! The real sizes of an image's hardware stack frames, which the linker could only estimate.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

/// The largest frame that the linker's depth checks allow for.
const ASSUMED_BYTES: u32 = 1024;

/// In a cubin's `.nv.info`, the format of a record that carries its length, and the attribute that
/// gives a function's symbol and frame size.
const SIZED_RECORD: u8 = 4;
const FRAME_SIZE: u8 = 0x11;

/// How far the two largest frames go beyond that, together: zero for nearly every program. A caller
/// and its callee must fit above the depth limit, and again below it.
pub(super) fn excess(cubin: &[u8]) -> u32 {
    let file = ElfFile64::<LittleEndian>::parse(cubin).ok();
    let records = file
        .as_ref()
        .and_then(|file| file.section_by_name(".nv.info")?.data().ok());
    excess_in(records.unwrap_or_default())
}

fn excess_in(mut records: &[u8]) -> u32 {
    let mut excesses: Vec<u32> = Vec::new();
    while let Some((&[format, attribute, low, high], rest)) = records.split_first_chunk() {
        let length = if format == SIZED_RECORD {
            u16::from_le_bytes([low, high]).into()
        } else {
            0
        };
        let Some((value, rest)) = rest.split_at_checked(length) else {
            break;
        };
        if let (FRAME_SIZE, &[_, _, _, _, a, b, c, d]) = (attribute, value) {
            excesses.push(u32::from_le_bytes([a, b, c, d]).saturating_sub(ASSUMED_BYTES));
        }
        records = rest;
    }
    excesses.sort_unstable();
    excesses.iter().rev().take(2).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(bytes: u32) -> Vec<u8> {
        [
            &[SIZED_RECORD, FRAME_SIZE, 8, 0, 9, 0, 0, 0][..],
            &bytes.to_le_bytes(),
        ]
        .concat()
    }

    #[test]
    fn only_unusually_large_frames_add_to_the_stack() {
        let other = vec![3, 0x5f, 1, 1];
        assert_eq!(
            excess_in(&[frame(200), other.clone(), frame(1024)].concat()),
            0
        );
        assert_eq!(
            excess_in(&[frame(5024), other, frame(1124), frame(1034)].concat()),
            4100
        );
        assert_eq!(excess(b"not a cubin"), 0);
    }
}

use std::vec::Vec;

use super::task::Team;
use super::{__gpustd_memcmp, Task, word};

#[repr(align(16))]
#[derive(Clone)]
struct Buffer([u8; 256]);

fn numbered() -> Buffer {
    Buffer(core::array::from_fn(|index| index as u8))
}

fn lengths() -> Vec<usize> {
    (0..42).chain([63, 64, 65, 127, 128, 129, 200]).collect()
}

#[test]
fn moves_match_copy_within_at_every_alignment_and_overlap() {
    for length in lengths() {
        for (from, to) in (0..40).flat_map(|from| (0..40).map(move |to| (from, to))) {
            let mut expected = numbered();
            expected.0.copy_within(from..from + length, to);
            let (mut long, mut short) = (numbered(), numbered());
            // SAFETY: both ranges lie in the buffer.
            unsafe {
                let base = long.0.as_mut_ptr();
                Task::copy(base.add(to), base.add(from), length).run(Team::ALONE);
                assert_eq!(long.0, expected.0, "{length} bytes from {from} to {to}");
                if length <= 16 {
                    let base = short.0.as_mut_ptr().expose_provenance();
                    word::move_short(base + to, base + from, length);
                    assert_eq!(short.0, expected.0, "{length} bytes from {from} to {to}");
                }
            }
        }
    }
}

#[test]
fn fills_touch_exactly_their_range() {
    for length in lengths() {
        for to in 0..33 {
            let (mut actual, mut expected) = (numbered(), numbered());
            expected.0[to..to + length].fill(0xfe);
            // SAFETY: the range lies in the buffer.
            unsafe { Task::fill(actual.0.as_mut_ptr().add(to), 0xfe, length).run(Team::ALONE) };
            assert_eq!(actual.0, expected.0, "{length} bytes at {to}");
        }
    }
}

#[test]
fn comparison_orders_by_the_first_difference_only() {
    for length in 0..30 {
        for (skew, changed) in (0..9).flat_map(|skew| (0..32).map(move |changed| (skew, changed))) {
            let (left, mut right) = (numbered(), Buffer([0; 256]));
            right.0[skew..skew + 64].copy_from_slice(&left.0[3..67]);
            right.0[skew + changed] = if changed % 2 == 0 { 0xff } else { 0 };
            right.0[skew + changed + 1] = if changed % 2 == 0 { 0 } else { 0xff };
            let (a, b) = (&left.0[3..3 + length], &right.0[skew..skew + length]);
            assert_eq!(
                // SAFETY: both slices have this length.
                unsafe { __gpustd_memcmp(a.as_ptr(), b.as_ptr(), length) }.cmp(&0),
                a.cmp(b)
            );
        }
    }
}

#[test]
fn the_members_of_a_team_cover_a_copy_or_a_fill_between_them() {
    const BYTES: usize = 16_000;
    let source: Vec<u8> = (0..BYTES).map(|index| (index % 251) as u8).collect();
    let ragged = [(0, 0, 3000), (8, 24, 2999), (1, 17, 1283), (3, 4, 3500)];
    let aligned = [16, 496, 512, 2064, 3600, 4096, 4112, 15_008].map(|length| (16, 32, length));
    for (from, to, length) in ragged.into_iter().chain(aligned) {
        let (mut copied, mut filled) = (std::vec![0_u8; BYTES], std::vec![0_u8; BYTES]);
        for rank in 0..32 {
            // SAFETY: the ranges lie in the buffers and do not overlap.
            unsafe {
                Task::copy(
                    copied.as_mut_ptr().add(to),
                    source.as_ptr().add(from),
                    length,
                )
                .run_by_warp(rank, false);
                Task::fill(filled.as_mut_ptr().add(to), 9, length).run_by_warp(rank, false);
            }
        }
        let padded = |middle: &[u8]| {
            [
                &std::vec![0; to][..],
                middle,
                &std::vec![0; BYTES - to - length],
            ]
            .concat()
        };
        assert_eq!(copied, padded(&source[from..from + length]));
        assert_eq!(filled, padded(&std::vec![9; length]));
    }
}

#[test]
fn text_fills_whole_words_and_no_more() {
    let text = numbered();
    for (length, first, skew) in
        (0..70).flat_map(|length| (0..18).map(move |n| (length, n % 2, n / 2)))
    {
        let mut words = Buffer([0xff; 256]);
        // SAFETY: the buffer is aligned and has room.
        unsafe {
            super::copy_short_to_words(
                words.0.as_mut_ptr().cast::<u64>().add(first),
                &text.0[skew..][..length],
            )
        };
        let (before, rest) = words.0.split_at(first * 8);
        assert_eq!(rest[..length], text.0[skew..][..length]);
        assert!(
            before
                .iter()
                .chain(&rest[length.next_multiple_of(8)..])
                .all(|&byte| byte == 0xff)
        );
    }
}

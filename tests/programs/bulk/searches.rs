//! Searching, comparing and validating long texts gives what a plain loop gives, wherever the find is.
use std::hint::black_box;

const LEN: usize = 70_000;

/// Around the start, the point at which a grid takes over, a block's edges, and the end.
const PLACES: [usize; 14] = [
    0,
    1,
    2039,
    2047,
    2048,
    2049,
    2064,
    2071,
    30_000,
    30_015,
    LEN - 2049,
    LEN - 17,
    LEN - 5,
    LEN - 1,
];

fn letters() -> Vec<u8> {
    (0..LEN).map(|n| b'a' + (n * n % 7) as u8).collect()
}

fn bytes_and_needles() {
    let mut text = letters();
    for skew in [0, 3] {
        assert!(!text[skew..].contains(&b'!') && text[skew..].is_ascii());
        for place in PLACES.into_iter().filter(|&place| place >= skew) {
            let old = std::mem::replace(&mut text[place], b'!');
            let whole = str::from_utf8(&text[skew..]).unwrap();
            let found = Some(place - skew);
            assert_eq!((whole.find('!'), whole.rfind('!')), (found, found));
            let start = (place - skew).saturating_sub(4);
            assert_eq!(whole.find(&whole[start..=place - skew]), Some(start));
            assert!(!whole.contains("!!") && !whole.contains(&"ab".repeat(40)));
            text[place] = 0x80;
            assert!(!text[skew..].is_ascii());
            text[place] = old;
        }
    }
    let periodic = "ab".repeat(30_000) + "abb" + &"ab".repeat(30_000) + "b";
    let found: Vec<_> = periodic.match_indices("ababb").collect();
    println!("{found:?} {:?}", periodic.find("bb"));
}

fn comparisons() {
    let (left, mut right) = (letters(), [&[0; 5], &letters()[..]].concat());
    assert!(black_box(&left[..]) == &right[5..] && left[..LEN - 1] < right[5..]);
    for place in PLACES {
        right[5 + place] += 1;
        right[5 + LEN - 1] -= u8::from(place != LEN - 1);
        assert!(left[..] != right[5..] && left[..] < right[5..], "{place}");
        right[5..].copy_from_slice(&left);
    }
}

fn utf8() {
    let text = "aé€😀\u{7ff}\u{800}\u{d7ff}\u{e000}\u{10ffff}".repeat(800);
    assert_eq!(str::from_utf8(text.as_bytes()), Ok(&text[..]));
    let faults: [&[u8]; 11] = [
        b"\x80",
        b"\xbf\xbf\xbf\xbf",
        b"\xc0\x80",
        b"\xc2",
        b"\xe0\x9f\xbf",
        b"\xe2\x82",
        b"\xed\xa0\x80",
        b"\xf0\x8f\xbf\xbf",
        b"\xf0\x9f\x98",
        b"\xf4\x90\x80\x80",
        b"\xff",
    ];
    for fault in faults {
        for place in [100, 2046, 9001, 9002, 9004, 9007, 9008, text.len()] {
            let (before, after) = text.as_bytes().split_at(place);
            let broken = [before, fault, after].concat();
            let lossy = String::from_utf8_lossy(&broken);
            let marks = lossy.find(char::REPLACEMENT_CHARACTER);
            println!("{:?} {marks:?}", str::from_utf8(&broken).map(str::len));
        }
    }
}

fn main() {
    bytes_and_needles();
    comparisons();
    utf8();
}

//! Collecting the pieces of a long text, and joining many, gives what taking them one by one gives.
use std::iter::from_fn;

/// Collects all at once and one by one, and returns the number of pieces.
fn check<'a>(pieces: impl Iterator<Item = &'a str> + Clone) -> usize {
    let mut singly = pieces.clone();
    let (all, expected): (Vec<&str>, Vec<&str>) =
        (pieces.collect(), from_fn(|| singly.next()).collect());
    let same = |(a, b): (&&str, &&str)| std::ptr::eq(*a, *b);
    assert!(all.len() == expected.len() && all.iter().zip(&expected).all(same));
    all.len()
}

fn text(seed: u64, parts: &[&str], count: usize) -> String {
    let mut state = seed;
    let mut part = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        parts[(state >> 33) as usize % parts.len()]
    };
    (0..count).map(&mut part).collect()
}

fn cuts() {
    let parts = [
        "word", "é", "€", "\n", "\r\n", "\r", ",", ", ", " ", "\t", "\u{b}", "\u{85}", "\u{2003}",
        "\u{3000}", "aa",
    ];
    for (seed, end) in (1..).zip(["x", "\n", "\r", "\r\n", ",", ", ", "€", "\n\n"]) {
        let text = text(seed, &parts, 11_000) + end;
        let mut from_back = text.split_terminator(',');
        from_back.next_back();
        let mut lines = text.lines();
        lines.next_back();
        let counts = [
            check(text.lines()),
            check(text.lines().skip(2)),
            check(lines),
            check(text.split(',')),
            check(text.split('€')),
            check(text.split(", ")),
            check(text.split("aa")),
            check(text.split_terminator('\n')),
            check(from_back),
            check(text.split_whitespace()),
            check(text.split_ascii_whitespace()),
        ];
        println!("{counts:?}");
    }
    for text in ["x".repeat(128 * 1024), "\n".repeat(128 * 1024)] {
        let mut all = vec!["first"];
        all.extend(text.lines());
        let counts = (check(text.split('\n')), check(text.split_whitespace()));
        println!("{} {counts:?}", all.len());
    }
}

fn joins() {
    for count in [511, 512, 1024, 33_000] {
        let length = |n: usize| if n % 499 == 7 { 40_000 + n } else { n % 23 };
        let words: Vec<String> = (0..count)
            .map(|n| {
                char::from(b'a' + (n % 26) as u8)
                    .to_string()
                    .repeat(length(n))
            })
            .collect();
        let borrowed: Vec<&str> = words.iter().map(String::as_str).collect();
        for separator in ["", "\n", "a longer separator"] {
            let mut expected = String::new();
            for word in &words {
                expected.extend([word, separator]);
            }
            expected.truncate(expected.len() - separator.len());
            assert!(words.join(separator) == expected && borrowed.join(separator) == expected);
        }
        let rows: Vec<Vec<u32>> = (0..count as u32).map(|n| (0..n % 5).collect()).collect();
        let sum = |all: Vec<u32>| (1..).zip(all).map(|(n, x)| n * u64::from(x)).sum::<u64>();
        let sums = [rows.concat(), rows.join(&9), rows.join(&[8, 7][..])].map(sum);
        println!("{} {sums:?}", words.concat().len());
    }
    let units = vec![vec![(); 2]; 600];
    println!("{:?} {}", vec![""; 600].concat(), units.concat().len());
}

fn main() {
    cuts();
    joins();
}

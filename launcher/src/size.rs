//! Sizes as people write them.

use std::fmt;
use std::str::FromStr;

/// A number of bytes, written as `4096`, `64K`, `8M` or `2GiB`. Units are powers of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (digits, unit) = text.trim().split_at(
            text.trim()
                .find(|letter: char| !letter.is_ascii_digit())
                .unwrap_or(text.trim().len()),
        );
        let shift: Option<u32> = match unit.trim_start().to_ascii_lowercase().as_str() {
            "" | "b" => Some(0),
            "k" | "kb" | "kib" => Some(10),
            "m" | "mb" | "mib" => Some(20),
            "g" | "gb" | "gib" => Some(30),
            _ => None,
        };
        let bytes = shift.and_then(|shift| digits.parse::<u64>().ok()?.checked_mul(1 << shift));
        bytes.map(Self).ok_or_else(|| {
            "write a whole number, with K, M or G after it if you like, as in 64M".to_owned()
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [(30, "GiB"), (20, "MiB"), (10, "KiB")]
            .into_iter()
            .find(|&(shift, _)| self.0 >> shift != 0)
        {
            Some((shift, unit)) if self.0.trailing_zeros() >= shift => {
                write!(formatter, "{} {unit}", self.0 >> shift)
            }
            Some((shift, unit)) => write!(
                formatter,
                "{:.1} {unit}",
                self.0 as f64 / (1_u64 << shift) as f64
            ),
            None => write!(formatter, "{} bytes", self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Size;

    #[test]
    fn sizes_parse_in_the_usual_spellings_and_reject_the_rest() {
        for (text, bytes) in [
            ("17", 17),
            ("64k", 64 << 10),
            ("8 MiB", 8 << 20),
            (" 2GB ", 2 << 30),
        ] {
            assert_eq!(text.parse(), Ok(Size(bytes)));
        }
        for text in ["", "M", "-1", "1.5G", "1T", "99999999999999G"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
        assert_eq!(
            [Size(1536 << 20).to_string(), Size(8 << 20).to_string()],
            ["1.5 GiB", "8 MiB"]
        );
    }
}

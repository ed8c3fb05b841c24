//! Finds the wanted fields of one line with serde_json.
//!
//! Lines differ in the order of their members, and a warp is fast only where its lanes do the same
//! thing. So the walk treats every value alike, and notes where the wanted ones start. Afterwards the
//! lanes read the first field together, then the second, and so on.

use std::fmt;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor,
};
use serde_json::value::RawValue;

/// A set of fields is the bits of a `u32`.
pub const MAX_FIELDS: usize = 32;

/// Numbers are summed in billionths, so that the order of addition cannot change a sum.
pub const SCALE: i128 = 1_000_000_000;

/// An error, whose column counts from `start`.
pub struct Fault {
    pub start: usize,
    pub error: serde_json::Error,
}

impl Fault {
    #[cold]
    fn new(message: impl fmt::Display) -> Self {
        Self {
            start: 0,
            error: Error::custom(message),
        }
    }
}

/// Returns the JSON text of the first field, and puts the number in each later one into `sums`.
#[inline]
pub fn parse<'a>(
    line: &'a [u8],
    fields: &[String],
    sums: &mut [i128],
) -> Result<Option<&'a str>, Fault> {
    if !line.trim_ascii_start().starts_with(b"{") {
        return Err(Fault::new("expected a JSON object"));
    }
    let mut starts: [u32; MAX_FIELDS] = [0; MAX_FIELDS];
    locate(line, fields, &mut starts)?;
    for (index, sum) in sums.iter_mut().enumerate() {
        let start = starts[index + 1] as usize;
        if start != 0 {
            *sum =
                scaled(&line[start..]).ok_or_else(|| no_number(line, start, &fields[index + 1]))?;
        }
    }
    match starts[0] as usize {
        0 => Ok(None),
        start => value_text(line, start).map(Some),
    }
}

#[inline]
fn value_text(line: &[u8], start: usize) -> Result<&str, Fault> {
    let mut values = serde_json::Deserializer::from_slice(&line[start..]).into_iter::<IgnoredAny>();
    // The walk has checked the value, so only its end is news.
    values.next();
    str::from_utf8(&line[start..][..values.byte_offset()])
        .map_err(|_| Fault::new("a field's value is not UTF-8"))
}

/// The number at the start of `text`, in billionths. `null` counts as zero.
#[inline]
fn scaled(text: &[u8]) -> Option<i128> {
    let mut parser = serde_json::Deserializer::from_slice(text);
    let Some(number) = Option::<serde_json::Number>::deserialize(&mut parser).ok()? else {
        return Some(0);
    };
    if let Some(integer) = number.as_i128() {
        return Some(integer * SCALE);
    }
    let float = number.as_f64()?;
    let size = float.abs();
    (size < u64::MAX as f64).then(|| {
        let billionths = (size.fract() * SCALE as f64 + 0.5) as u64;
        let size = i128::from(size as u64) * SCALE + i128::from(billionths);
        if float < 0.0 { -size } else { size }
    })
}

#[cold]
fn no_number(line: &[u8], start: usize, field: &str) -> Fault {
    value_text(line, start).map_or_else(
        |fault| fault,
        |text| {
            Fault::new(format_args!(
                "cannot sum {field}: {text:.40} is not a number below 2^64"
            ))
        },
    )
}

/// Checks the line, and notes where each field's value starts.
#[inline]
fn locate(line: &[u8], fields: &[String], starts: &mut [u32; MAX_FIELDS]) -> Result<(), Fault> {
    let mut inner: Vec<(usize, Place)> = Vec::new();
    let everything = Place {
        fields: u32::MAX >> (MAX_FIELDS - fields.len()),
        matched: 0,
    };
    let mut next = Some((0, everything));
    while let Some((start, place)) = next {
        let mut parser = serde_json::Deserializer::from_slice(&line[start..]);
        let object = Object {
            line,
            name: Name(fields, place),
            starts,
            inner: &mut inner,
        };
        parser
            .deserialize_map(object)
            .and_then(|()| if start == 0 { parser.end() } else { Ok(()) })
            .map_err(|error| Fault { start, error })?;
        next = inner.pop();
    }
    Ok(())
}

/// The fields that may lie in an object, and the bytes of their names that lead to it.
#[derive(Clone, Copy)]
struct Place {
    fields: u32,
    matched: usize,
}

#[inline]
fn members(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}

/// Walks the members of one object.
struct Object<'a> {
    line: &'a [u8],
    name: Name<'a>,
    starts: &'a mut [u32; MAX_FIELDS],
    /// The objects that are still to be walked.
    inner: &'a mut Vec<(usize, Place)>,
}

impl<'de> Visitor<'de> for Object<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let offset = |place: *const u8| place.addr() - self.line.as_ptr().addr();
        while let Some(member) = object.next_key_seed(self.name)? {
            let is_wanted = member.ended | member.inside.fields != 0;
            let start = match member.name {
                None if is_wanted => offset(raw_value(&mut object)?.as_ptr()),
                name => {
                    object.next_value::<IgnoredAny>()?;
                    let Some(name) = name.filter(|_| is_wanted) else {
                        continue;
                    };
                    // Only the colon and white space lie between the name's quote and the value.
                    let mut start = offset(name.as_ptr()) + name.len() + 1;
                    while matches!(self.line[start], b':' | ..=b' ') {
                        start += 1;
                    }
                    start
                }
            };
            for field in members(member.ended) {
                self.starts[field] = self.starts[field].max(start as u32);
            }
            if member.inside.fields != 0 && self.line[start] == b'{' {
                self.inner.push((start, member.inside));
            }
        }
        Ok(())
    }
}

/// For a member whose name has escapes, and so does not tell where the member is.
#[cold]
#[inline(never)]
fn raw_value<'de, A: MapAccess<'de>>(object: &mut A) -> Result<&'de str, A::Error> {
    object.next_value().map(RawValue::get)
}

/// What a member's name means for the fields.
struct Member<'de> {
    /// The name within the line, unless it has escapes.
    name: Option<&'de str>,
    /// The fields that are this member.
    ended: u32,
    /// Those that lie inside it.
    inside: Place,
}

/// Matches a member's name.
#[derive(Clone, Copy)]
struct Name<'a>(&'a [String], Place);

impl<'de> DeserializeSeed<'de> for Name<'_> {
    type Value = Member<'de>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for Name<'_> {
    type Value = Member<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a name")
    }

    #[inline]
    fn visit_borrowed_str<E: Error>(self, name: &'de str) -> Result<Self::Value, E> {
        self.visit_str(name).map(|member| Member {
            name: Some(name),
            ..member
        })
    }

    #[inline]
    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        let Self(fields, place) = self;
        let end = place.matched + name.len();
        let (mut ended, mut inside) = (0, 0);
        for field in members(place.fields) {
            let path = fields[field].as_bytes();
            let next = path.get(end);
            let is_here = |part: &[u8]| std::iter::zip(part, name.bytes()).all(|(&a, b)| a == b);
            if matches!(next, None | Some(b'.'))
                && path.get(place.matched..end).is_some_and(is_here)
            {
                let set = match next {
                    None => &mut ended,
                    Some(_) => &mut inside,
                };
                *set |= 1 << field;
            }
        }
        Ok(Member {
            name: None,
            ended,
            inside: Place {
                fields: inside,
                matched: end + 1,
            },
        })
    }
}

//! Parses one line with serde_json, keeping only the wanted fields.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// A set of fields is the bits of a `u32`.
pub const MAX_FIELDS: usize = 32;

/// Numbers are summed in billionths, so that the order of addition cannot change a sum.
pub const SCALE: i128 = 1_000_000_000;

/// Returns the JSON text of the first field, and puts the number in each later one into `sums`.
#[inline]
pub fn parse<'a>(
    line: &'a [u8],
    fields: &[String],
    sums: &mut [i128],
) -> serde_json::Result<Option<&'a str>> {
    let mut found = Found {
        fields,
        key: None,
        sums,
    };
    let mut parser = serde_json::Deserializer::from_slice(line);
    let everything = Place {
        fields: u32::MAX >> (MAX_FIELDS - fields.len()),
        matched: 0,
    };
    if !Object(&mut found, everything).deserialize(&mut parser)? {
        return Err(Error::custom("expected a JSON object"));
    }
    parser.end()?;
    Ok(found.key)
}

struct Found<'a, 'de> {
    fields: &'a [String],
    key: Option<&'de str>,
    sums: &'a mut [i128],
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

/// Walks a value, and says whether it was an object.
struct Object<'a, 'b, 'de>(&'a mut Found<'b, 'de>, Place);

impl<'de> DeserializeSeed<'de> for Object<'_, '_, 'de> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<bool, D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! not_objects {
    ($($method:ident($($type:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $type)?) -> Result<bool, E> {
            Ok(false)
        }
    )*};
}

impl<'de> Visitor<'de> for Object<'_, '_, 'de> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    not_objects! {
        visit_unit(), visit_bool(bool), visit_u64(u64), visit_i64(i64), visit_f64(f64), visit_str(&str)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<bool, A::Error> {
        IgnoredAny.visit_seq(array).map(|_| false)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<bool, A::Error> {
        let Self(found, place) = self;
        while let Some((ended, inside)) = object.next_key_seed(Name(found.fields, place))? {
            if inside.fields != 0 {
                object.next_value_seed(Object(found, inside))?;
            } else if ended == 0 {
                object.next_value::<IgnoredAny>()?;
            } else {
                let text = object.next_value::<&RawValue>()?.get();
                if ended & 1 != 0 {
                    found.key = Some(text);
                }
                for sum in members(ended >> 1) {
                    found.sums[sum] = scaled(text).ok_or_else(|| {
                        Error::custom(format_args!(
                            "cannot sum {}: {text:.40} is not a number below 2^64",
                            found.fields[sum + 1]
                        ))
                    })?;
                }
            }
        }
        Ok(true)
    }
}

/// A number in billionths. `null` counts as zero.
#[inline]
fn scaled(text: &str) -> Option<i128> {
    let Some(number) = serde_json::from_str::<Option<serde_json::Number>>(text).ok()? else {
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

/// Matches a member's name. Gives the fields that end at it, and those that lie inside it.
struct Name<'a>(&'a [String], Place);

impl<'de> DeserializeSeed<'de> for Name<'_> {
    type Value = (u32, Place);

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for Name<'_> {
    type Value = (u32, Place);

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a name")
    }

    #[inline]
    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        let Self(fields, place) = self;
        let end = place.matched + name.len();
        let (mut ended, mut inside) = (0, 0);
        for field in members(place.fields) {
            let path = fields[field].as_bytes();
            let is_here = || path.get(place.matched..end) == Some(name.as_bytes());
            match path.get(end) {
                None if is_here() => ended |= 1 << field,
                Some(b'.') if is_here() => inside |= 1 << field,
                _ => {}
            }
        }
        let inside = Place {
            fields: inside,
            matched: end + 1,
        };
        Ok((ended, inside))
    }
}

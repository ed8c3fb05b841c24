//! The command line.

use std::path::PathBuf;

use lexopt::prelude::*;

use crate::batches::MAX_BYTES;
use crate::fields::MAX_FIELDS;

pub const USAGE: &str = "\
Groups the lines of a JSON Lines file by a field, and prints counts and sums.

usage: log-stats FILE --by FIELD [--sum FIELD]...

  FILE              one JSON object on each line, in UTF-8; - for standard input
  --by FIELD        the field to group by; a.b is the field b inside a
  --sum FIELD       a numeric field to add up in each group
  --batch-bytes N   how much to read at a time [default: 256 MiB, less with a small heap]
  --time            read and compute in turn, and print the time spent computing
";

pub struct Options {
    pub path: PathBuf,
    /// The field to group by, then those to sum.
    pub fields: Vec<String>,
    pub batch_bytes: Option<usize>,
    pub time: bool,
}

impl Options {
    /// None if the user asked for help.
    pub fn parse() -> Result<Option<Self>, lexopt::Error> {
        let (mut path, mut by, mut batch_bytes, mut time) = (None, None, None, false);
        let mut fields: Vec<String> = Vec::new();
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("by") if by.is_some() => return Err("give --by only once".into()),
                Long("by") => by = Some(parser.value()?.string()?),
                Long("sum") => fields.push(parser.value()?.string()?),
                Long("batch-bytes") => batch_bytes = Some(parser.value()?.parse()?),
                Long("time") => time = true,
                Long("help") | Short('h') => return Ok(None),
                Value(value) if path.is_none() => path = Some(PathBuf::from(value)),
                _ => return Err(argument.unexpected()),
            }
        }
        let path = path.ok_or("name a file, or - for standard input")?;
        fields.insert(0, by.ok_or("name the field to group by with --by")?);
        if batch_bytes.is_some_and(|bytes| !(1..=MAX_BYTES).contains(&bytes)) {
            return Err(format!("--batch-bytes must be from 1 to {MAX_BYTES}").into());
        }
        if fields.len() > MAX_FIELDS {
            return Err(format!("give --sum at most {} times", MAX_FIELDS - 1).into());
        }
        for outer in &fields {
            let prefix = format!("{outer}.");
            if let Some(inner) = fields.iter().find(|inner| inner.starts_with(&prefix)) {
                return Err(format!("{inner} lies inside {outer}; name only one of them").into());
            }
        }
        Ok(Some(Self {
            path,
            fields,
            batch_bytes,
            time,
        }))
    }
}

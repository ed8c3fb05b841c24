//! MNIST's IDX files: a type, the sizes as big-endian numbers, and the data.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use flate2::read::MultiGzDecoder;

const BYTES: u8 = 8;

pub struct Idx {
    pub path: PathBuf,
    pub shape: Vec<usize>,
    pub data: Vec<u8>,
}

/// Reads the file with a name such as `train-images-idx3-ubyte`. It may be gzipped, and some copies have a dot before `idx`.
pub fn read(folder: &Path, name: &str, rank: u8) -> Result<Idx> {
    let names = ["-", "."].into_iter().flat_map(|joint| {
        ["", ".gz"].map(|ending| format!("{name}{joint}idx{rank}-ubyte{ending}"))
    });
    let path: Option<PathBuf> = names
        .map(|name| folder.join(name))
        .find(|path| path.is_file());
    let path: PathBuf = path.ok_or_else(|| {
        anyhow!(
            "{} has no {name}-idx{rank}-ubyte, gzipped or not",
            folder.display()
        )
    })?;
    let read = || {
        let stored: Vec<u8> = fs::read(&path)?;
        // Browsers often unpack a file, and keep its name.
        if stored.starts_with(&[0x1f, 0x8b]) {
            parse(MultiGzDecoder::new(&stored[..]), rank)
        } else {
            parse(&stored[..], rank)
        }
    };
    let (shape, data) =
        read().with_context(|| format!("cannot read the tensor {name} from {}", path.display()))?;
    Ok(Idx { path, shape, data })
}

fn parse(mut source: impl Read, rank: u8) -> Result<(Vec<usize>, Vec<u8>)> {
    let mut header: Vec<u8> = vec![0; 4 + 4 * usize::from(rank)];
    source
        .read_exact(&mut header)
        .context("its header is cut short")?;
    ensure!(
        header[..4] == [0, 0, BYTES, rank],
        "it is not an IDX file of bytes with {rank} axes"
    );
    let shape: Vec<usize> = header[4..]
        .as_chunks()
        .0
        .iter()
        .map(|&size| u32::from_be_bytes(size) as usize)
        .collect();
    let len: usize = shape
        .iter()
        .fold(1, |len: usize, &size| len.saturating_mul(size));
    ensure!(
        (1..1 << 31).contains(&len),
        "its shape is {shape:?}, and must have from 1 to 2^31 elements"
    );
    let mut data: Vec<u8> = Vec::new();
    source.take(len as u64 + 1).read_to_end(&mut data)?;
    ensure!(
        data.len() >= len,
        "it is cut short: {shape:?} needs {len} bytes, and it has {}",
        data.len()
    );
    ensure!(
        data.len() == len,
        "it has more data than its shape, {shape:?}"
    );
    Ok((shape, data))
}

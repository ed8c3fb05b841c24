//! The bytes of an image: a header, then one compressed run of sections.

use std::io::Read;

use gpustd_hostcall_protocol::VERSION as PROTOCOL_VERSION;

use crate::{Error, Image, Manifest};

/// The first bytes of every image.
pub const MAGIC: [u8; 8] = *b"\x7fGPUSTD\n";

/// The version that this crate writes.
pub const FORMAT_VERSION: u32 = 1;

/// The most that an image's sections may hold together, uncompressed.
pub const MAX_CONTENT_BYTES: u64 = 2 << 30;

const HEADER_BYTES: usize = 36;

/// Takes a little-endian field, or a section, from the front of a slice.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn field<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (field, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*field)
    }

    fn section(&mut self) -> Result<&'a [u8], Error> {
        let length = self
            .field()
            .map(u64::from_le_bytes)
            .and_then(|length| usize::try_from(length).ok());
        length
            .and_then(|length| self.0.split_off(..length))
            .ok_or(Error::Damaged("a section is missing"))
    }
}

struct Header {
    format: u32,
    protocol: u32,
    stored_bytes: u64,
    content_bytes: u64,
    checksum: u32,
}

impl Header {
    fn read(mut reader: Reader<'_>) -> Option<Self> {
        reader.field::<8>()?;
        Some(Self {
            format: u32::from_le_bytes(reader.field()?),
            protocol: u32::from_le_bytes(reader.field()?),
            stored_bytes: u64::from_le_bytes(reader.field()?),
            content_bytes: u64::from_le_bytes(reader.field()?),
            checksum: u32::from_le_bytes(reader.field()?),
        })
    }
}

/// Covers everything but the checksum itself.
fn checksum(header: &[u8], stored: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&header[..HEADER_BYTES - 4]);
    hasher.update(stored);
    hasher.finalize()
}

impl Image {
    /// The image as a file.
    pub fn encode(&self) -> Result<Vec<u8>, Error> {
        let manifest = self.manifest.encode();
        let sections = [&manifest[..]]
            .into_iter()
            .chain(self.ptx.iter().map(String::as_bytes))
            .chain([&self.cpu_object[..]]);
        let mut content: Vec<u8> = Vec::new();
        for section in sections {
            content.extend((section.len() as u64).to_le_bytes());
            content.extend(section);
        }
        if content.len() as u64 > MAX_CONTENT_BYTES {
            return Err(Error::TooLarge);
        }
        let stored = zstd::bulk::compress(&content, 3).expect("compressing to memory cannot fail");
        let mut file = MAGIC.to_vec();
        file.extend(FORMAT_VERSION.to_le_bytes());
        file.extend(PROTOCOL_VERSION.to_le_bytes());
        file.extend((stored.len() as u64).to_le_bytes());
        file.extend((content.len() as u64).to_le_bytes());
        file.extend(checksum(&file, &stored).to_le_bytes());
        file.extend(stored);
        Ok(file)
    }

    /// Reads a file, which may hold any bytes.
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        let truncated = |expected: u64| Error::Truncated {
            found: file.len() as u64,
            expected,
        };
        if file.is_empty() || !MAGIC.starts_with(&file[..file.len().min(MAGIC.len())]) {
            return Err(Error::Foreign);
        }
        let header = Header::read(Reader(file)).ok_or(truncated(HEADER_BYTES as u64))?;
        for (what, found, known) in [
            ("format", header.format, FORMAT_VERSION),
            ("protocol", header.protocol, PROTOCOL_VERSION),
        ] {
            if found > known {
                return Err(Error::Newer { what, found, known });
            }
        }
        let stored = &file[HEADER_BYTES..];
        if (stored.len() as u64) < header.stored_bytes {
            return Err(truncated(
                header.stored_bytes.saturating_add(HEADER_BYTES as u64),
            ));
        }
        if checksum(file, stored) != header.checksum {
            return Err(Error::Damaged("its checksum is wrong"));
        }
        if header.content_bytes > MAX_CONTENT_BYTES {
            return Err(Error::TooLarge);
        }
        // The buffer grows with what really comes out, not with what the header claims.
        let mut content: Vec<u8> = Vec::new();
        zstd::Decoder::with_buffer(stored)
            .and_then(|decoder| decoder.take(header.content_bytes).read_to_end(&mut content))
            .map_err(|_| Error::Damaged("it does not decompress"))?;
        Self::from_sections(Reader(&content))
    }

    fn from_sections(mut reader: Reader<'_>) -> Result<Self, Error> {
        let manifest = Manifest::decode(reader.section()?)?;
        let mut text = || match str::from_utf8(reader.section()?) {
            Ok(text) if !text.contains('\0') => Ok(text.to_owned()),
            _ => Err(Error::Damaged("its PTX is not text")),
        };
        let ptx = manifest
            .parts
            .iter()
            .map(|_| text())
            .collect::<Result<Vec<String>, Error>>()?;
        Ok(Self {
            manifest,
            ptx,
            cpu_object: reader.section()?.to_vec(),
        })
    }
}

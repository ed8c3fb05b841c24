//! The bytes of an image: a header, then one compressed run of sections.

use std::io::Read;

use gpustd_hostcall_protocol::VERSION as PROTOCOL_VERSION;

use crate::{
    Arch, Error, Image, Limits, MachineCode, Manifest, Pointer, Release, Segment, Statics, Target,
    Variant,
};

/// The first bytes of every image.
pub const MAGIC: [u8; 8] = *b"\x7fGPUSTD\n";

/// The version that this crate writes.
pub const FORMAT_VERSION: u32 = 2;

/// The most that an image's sections may hold together, uncompressed.
pub const MAX_CONTENT_BYTES: u64 = 2 << 30;

const HEADER_BYTES: usize = 36;

const MISSING: Error = Error::Damaged("a section is missing");

/// Takes a little-endian field, or a section, from the front of a slice.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn field<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (field, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*field)
    }

    fn number(&mut self) -> Result<u64, Error> {
        self.field().map(u64::from_le_bytes).ok_or(MISSING)
    }

    fn small_number(&mut self) -> Result<u32, Error> {
        self.field().map(u32::from_le_bytes).ok_or(MISSING)
    }

    /// A count, then that many items. Each takes some bytes, so a false count soon runs out of them.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn section(&mut self) -> Result<&'a [u8], Error> {
        let length = self
            .field()
            .map(u64::from_le_bytes)
            .and_then(|length| usize::try_from(length).ok());
        length
            .and_then(|length| self.0.split_off(..length))
            .ok_or(MISSING)
    }

    fn ptx(&mut self) -> Result<String, Error> {
        match str::from_utf8(self.section()?) {
            Ok(text) if !text.contains('\0') => Ok(text.to_owned()),
            _ => Err(Error::Damaged("its PTX is not text")),
        }
    }

    fn architectures(&mut self, image: &mut Image) -> Result<(), Error> {
        image.manifest.floor = Target::from_code(self.small_number()?);
        for kernel in &mut image.manifest.kernels {
            kernel.limits = Limits {
                target: self.small_number()?,
                max_lanes: self.small_number()?,
                cluster: self.small_number()?,
                tile: [self.small_number()?, self.small_number()?],
                shared_bytes: self.small_number()?,
            };
        }
        image.variants = self.list(|reader| {
            Ok(Variant {
                part: Some(reader.small_number()?)
                    .filter(|&part| (part as usize) < image.ptx.len())
                    .ok_or(Error::Damaged("a variant belongs to no part"))?,
                target: Target::from_code(reader.small_number()?),
                ptx: reader.ptx()?,
            })
        })?;
        image.imports = self.list(Self::ptx)?;
        Ok(())
    }

    fn statics(&mut self) -> Result<Statics, Error> {
        let statics = Statics {
            address_count: self.small_number()?,
            segments: self.list(|reader| {
                Ok(Segment {
                    holder: reader.small_number()?,
                    align: reader.small_number()?,
                    offset: reader.number()?,
                    bytes: reader.section()?.to_vec(),
                    pointers: reader.list(|reader| {
                        Ok(Pointer {
                            offset: reader.number()?,
                            target: reader.small_number()?,
                        })
                    })?,
                })
            })?,
        };
        if statics.is_consistent() {
            Ok(statics)
        } else {
            Err(Error::Damaged("its statics cannot be read"))
        }
    }

    fn machine_code(&mut self) -> Result<MachineCode, Error> {
        Ok(MachineCode {
            arch: Arch(self.small_number()?),
            assembler: Release {
                major: self.small_number()?,
                minor: self.small_number()?,
            },
            cubin: self.section()?.to_vec(),
        })
    }
}

/// Writes what [`Reader`] reads.
#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u64) {
        self.0.extend(number.to_le_bytes());
    }

    fn small_number(&mut self, number: u32) {
        self.0.extend(number.to_le_bytes());
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
    }

    fn section(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn architectures(&mut self, image: &Image) {
        let Manifest { floor, kernels, .. } = &image.manifest;
        let is_plain: bool = *floor == Target::default()
            && image.variants.is_empty()
            && image.imports.is_empty()
            && (kernels.iter()).all(|kernel| kernel.limits == Limits::default());
        if is_plain {
            return;
        }
        self.small_number(floor.code());
        for limits in kernels.iter().map(|kernel| kernel.limits) {
            self.small_number(limits.target);
            self.small_number(limits.max_lanes);
            self.small_number(limits.cluster);
            limits
                .tile
                .into_iter()
                .for_each(|size| self.small_number(size));
            self.small_number(limits.shared_bytes);
        }
        self.list(&image.variants, |writer, variant| {
            writer.small_number(variant.part);
            writer.small_number(variant.target.code());
            writer.section(variant.ptx.as_bytes());
        });
        self.list(&image.imports, |writer, name| {
            writer.section(name.as_bytes())
        });
    }

    fn statics(&mut self, statics: &Statics) {
        self.small_number(statics.address_count);
        self.list(&statics.segments, |writer, segment| {
            writer.small_number(segment.holder);
            writer.small_number(segment.align);
            writer.number(segment.offset);
            writer.section(&segment.bytes);
            writer.list(&segment.pointers, |writer, pointer| {
                writer.number(pointer.offset);
                writer.small_number(pointer.target);
            });
        });
    }

    fn machine_code(&mut self, code: &MachineCode) {
        self.small_number(code.arch.0);
        self.small_number(code.assembler.major);
        self.small_number(code.assembler.minor);
        self.section(&code.cubin);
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
        let mut writer = Writer::default();
        writer.section(&self.manifest.encode());
        for text in &self.ptx {
            writer.section(text.as_bytes());
        }
        writer.section(&self.cpu_object);
        writer.statics(&self.statics);
        writer.list(&self.machine_code, Writer::machine_code);
        writer.architectures(self);
        let content = writer.0;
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
        Self::from_sections(Reader(&content), header.format)
    }

    fn from_sections(mut reader: Reader<'_>, format: u32) -> Result<Self, Error> {
        let manifest = Manifest::decode(reader.section()?)?;
        let ptx = manifest
            .parts
            .iter()
            .map(|_| reader.ptx())
            .collect::<Result<Vec<String>, Error>>()?;
        let mut image = Self {
            manifest,
            ptx,
            cpu_object: reader.section()?.to_vec(),
            ..Self::default()
        };
        if format >= 2 {
            image.statics = reader.statics()?;
            image.machine_code = reader.list(Reader::machine_code)?;
            if !reader.0.is_empty() {
                reader.architectures(&mut image)?;
            }
        }
        Ok(image)
    }
}

//! Images survive a round trip, stay readable, and any other bytes are refused cleanly.

use gpustd_image::{CpuCode, Error, Image, Kernel, MAGIC, Manifest, Parameter, Part};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn sample() -> Image {
    let part = Part {
        name: "std-0".into(),
        max_registers: Some(64),
        crates: vec![("core".into(), 1200)],
    };
    let kernel = Kernel {
        name: "saxpy".into(),
        symbol: "saxpy".into(),
        part: 0,
        parameters: vec![Parameter { size: 16, align: 8 }],
        signature: Some("(f32)".into()),
        needs_context: true,
    };
    let cpu = Some(CpuCode {
        architecture: "x86_64".into(),
    });
    let manifest = Manifest {
        has_main: true,
        stack_overhead: 2304,
        parts: vec![part],
        kernels: vec![kernel],
        cpu,
    };
    Image {
        manifest,
        ptx: vec![".version 8.3\n".into()],
        cpu_object: vec![1, 2, 3],
    }
}

/// A file with a correct header and checksum around any sections, as docs/formats.md lays it out.
fn wrap(content: &[u8], claimed_bytes: u64) -> Vec<u8> {
    let stored = zstd::bulk::compress(content, 1).unwrap();
    let header = [
        &MAGIC[..],
        &1_u32.to_le_bytes(),
        &1_u32.to_le_bytes(),
        &(stored.len() as u64).to_le_bytes(),
        &claimed_bytes.to_le_bytes(),
    ]
    .concat();
    let checksum = crc32fast::hash(&[&header[..], &stored].concat());
    [&header[..], &checksum.to_le_bytes(), &stored].concat()
}

fn sections() -> Vec<u8> {
    zstd::decode_all(&sample().encode().unwrap()[36..]).unwrap()
}

#[test]
fn an_image_survives_a_round_trip() {
    assert_eq!(Image::decode(&sample().encode().unwrap()), Ok(sample()));
}

/// These bytes are format 1. They must open in every later release.
#[test]
fn format_1_still_opens() {
    let manifest: &[u8] = b"\x01\xfb\x00\x09\x01\x05std-0\x01\x40\x01\x04core\xfb\xb0\x04\
        \x01\x05saxpy\x05saxpy\x00\x01\x10\x08\x01\x05(f32)\x01\x01\x06x86_64";
    let content = [manifest, b".version 8.3\n", &[1, 2, 3]]
        .map(|section| [&(section.len() as u64).to_le_bytes(), section].concat())
        .concat();
    assert_eq!(
        Image::decode(&wrap(&content, content.len() as u64)),
        Ok(sample())
    );
}

#[test]
fn every_prefix_is_truncated_and_every_flipped_bit_is_noticed() {
    let file = sample().encode().unwrap();
    for length in 1..file.len() {
        assert!(
            matches!(Image::decode(&file[..length]), Err(Error::Truncated { .. })),
            "{length}"
        );
    }
    for bit in 0..file.len() * 8 {
        let mut damaged = file.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(Image::decode(&damaged).is_err(), "{bit}");
    }
}

#[test]
fn foreign_newer_and_oversized_files_are_told_apart() {
    assert_eq!(Image::decode(b"\x7fELF\x02\x01\x01\0"), Err(Error::Foreign));
    assert_eq!(Image::decode(b""), Err(Error::Foreign));
    for (offset, name) in [(8, "format"), (12, "protocol")] {
        let mut newer = sample().encode().unwrap();
        newer[offset] += 1;
        assert!(matches!(Image::decode(&newer), Err(Error::Newer { what, .. }) if what == name));
    }
    assert_eq!(
        Image::decode(&wrap(&sections(), u64::MAX)),
        Err(Error::TooLarge)
    );
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn arbitrary_bytes_are_refused(bytes: Vec<u8>) {
        prop_assert!(Image::decode(&bytes).is_err());
        prop_assert!(Image::decode(&[&MAGIC[..], &bytes].concat()).is_err());
    }

    /// The checksum is right here, so the damage reaches the sections and the manifest.
    #[test]
    fn whatever_decodes_is_consistent(changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6)) {
        let mut content = sections();
        for (index, byte) in changes {
            *index.get_mut(&mut content) = byte;
        }
        if let Ok(image) = Image::decode(&wrap(&content, content.len() as u64)) {
            prop_assert_eq!(image.ptx.len(), image.manifest.parts.len());
            prop_assert!(image.manifest.kernels.iter().all(|kernel| (kernel.part as usize) < image.ptx.len()));
        }
    }
}

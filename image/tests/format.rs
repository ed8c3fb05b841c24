//! Images survive a round trip, stay readable, and any other bytes are refused cleanly.

use gpustd_image::{
    Arch, CpuCode, Error, Image, Kernel, MAGIC, MachineCode, Manifest, Parameter, Part, Pointer,
    Release, Segment, Statics,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn sample() -> Image {
    let segment = Segment {
        holder: 1,
        align: 4,
        offset: 5,
        bytes: vec![9; 10],
        pointers: vec![Pointer {
            offset: 2,
            target: 0,
        }],
    };
    let code = MachineCode {
        arch: Arch(90),
        assembler: Release {
            major: 13,
            minor: 5,
        },
        cubin: vec![7],
    };
    Image {
        statics: Statics {
            address_count: 2,
            segments: vec![segment],
        },
        machine_code: vec![code],
        ..sample_of_format_1()
    }
}

fn sample_of_format_1() -> Image {
    let part = Part {
        name: "std-0".into(),
        max_registers: Some(64),
        crates: vec![("core".into(), 1200)],
    };
    let kernel = Kernel {
        limits: Default::default(),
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
        floor: Default::default(),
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
        ..Image::default()
    }
}

/// A file with a correct header and checksum around any sections, as docs/formats.md lays it out.
fn wrap(format: u32, content: &[u8], claimed_bytes: u64) -> Vec<u8> {
    let stored = zstd::bulk::compress(content, 1).unwrap();
    let header = [
        &MAGIC[..],
        &format.to_le_bytes(),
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

/// These bytes, and those that format 2 adds, must open in every later release.
fn format_1() -> Vec<u8> {
    let manifest: &[u8] = b"\x01\xfb\x00\x09\x01\x05std-0\x01\x40\x01\x04core\xfb\xb0\x04\
        \x01\x05saxpy\x05saxpy\x00\x01\x10\x08\x01\x05(f32)\x01\x01\x06x86_64";
    [manifest, b".version 8.3\n", &[1, 2, 3]]
        .map(|section| [&(section.len() as u64).to_le_bytes(), section].concat())
        .concat()
}

#[test]
fn format_1_still_opens() {
    let content = format_1();
    assert_eq!(
        Image::decode(&wrap(1, &content, content.len() as u64)),
        Ok(sample_of_format_1())
    );
}

#[test]
fn a_released_image_of_format_1_still_opens() {
    let file = include_bytes!("released/format-1.gpu");
    assert_eq!(file[8], 1);
    let image = Image::decode(file).unwrap();
    assert!(image.manifest.has_main && image.cpu_object.starts_with(b"\x7fELF"));
    assert!(
        image
            .ptx
            .iter()
            .all(|text| text.starts_with(".version 8.3"))
    );
}

#[test]
fn format_2_still_opens() {
    let four = |number: u32| number.to_le_bytes().to_vec();
    let eight = |number: u64| number.to_le_bytes().to_vec();
    let segment = [four(1), four(4), eight(5), eight(10), vec![9; 10]].concat();
    let pointers = [eight(1), eight(2), four(0)].concat();
    let code = [eight(1), four(90), four(13), four(5), eight(1), vec![7]].concat();
    let content = [format_1(), four(2), eight(1), segment, pointers, code].concat();
    assert_eq!(
        Image::decode(&wrap(2, &content, content.len() as u64)),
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
        Image::decode(&wrap(2, &sections(), u64::MAX)),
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
        if let Ok(image) = Image::decode(&wrap(2, &content, content.len() as u64)) {
            prop_assert_eq!(image.ptx.len(), image.manifest.parts.len());
            prop_assert!(image.manifest.kernels.iter().all(|kernel| (kernel.part as usize) < image.ptx.len()));
            let table = vec![4096; image.statics.address_count as usize];
            prop_assert_eq!(image.statics.writes(&table).count(), image.statics.segments.len());
        }
    }
}

#[test]
fn variants_limits_and_imports_come_back() {
    let mut image = Image {
        ptx: vec!["base".to_owned()],
        variants: vec![gpustd_image::Variant {
            part: 0,
            target: "sm_90a".parse().unwrap(),
            ptx: "later".to_owned(),
        }],
        imports: vec!["smooth".to_owned()],
        ..Image::default()
    };
    let limits = gpustd_image::Limits {
        target: 160,
        max_lanes: 256,
        cluster: 2,
        tile: [64, 128],
        shared_bytes: 16,
    };
    image.manifest.floor = "sm_75".parse().unwrap();
    image.manifest.kernels.push(Kernel {
        limits,
        ..Kernel::default()
    });
    image.manifest.parts.push(Part {
        name: String::new(),
        max_registers: None,
        crates: Vec::new(),
    });
    assert_eq!(Image::decode(&image.encode().unwrap()).unwrap(), image);
    image.variants[0].part = 1;
    assert!(
        Image::decode(&image.encode().unwrap())
            .unwrap_err()
            .to_string()
            .contains("no part")
    );
}

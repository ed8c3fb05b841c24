//! The formats of an array's elements.

use crate::device::any_bits::AnyBits;

/// The bits of up to four channels of a sample.
pub(super) type Channels = [u32; 4];

pub trait Format<Sample> {
    /// A `CUarray_format`.
    const FORMAT: u32;
    const CHANNELS: u32;
    const GIVES_INTEGERS: bool;
    fn widen(self) -> Channels;
    fn sample(channels: Channels) -> Sample;
}

/// An element of an array: one, two or four channels, as in `f32` or `[u8; 4]`.
///
/// | a channel of | is sampled as |
/// |---|---|
/// | `u8`, `u16` | an `f32` from 0 to 1 |
/// | `i8`, `i16` | an `f32` from -1 to 1 |
/// | `f32` | itself |
/// | `u32`, `i32` | itself, and only with the filter `Nearest` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the format of a texel",
    note = "a texel is a `u8`, `i8`, `u16`, `i16`, `u32`, `i32` or `f32`, or an array of two or four of them"
)]
pub trait Texel: AnyBits + Format<Self::Sample> {
    /// What a texture gives for it.
    type Sample: Copy;
}

macro_rules! texels {
    ($($channel:ty = $format:literal => $sample:ty, $gives_integers:literal, |$value:ident| $widen:expr;)*) => {$(
        impl Texel for $channel {
            type Sample = $sample;
        }

        impl Format<$sample> for $channel {
            const FORMAT: u32 = $format;
            const CHANNELS: u32 = 1;
            const GIVES_INTEGERS: bool = $gives_integers;

            #[inline(always)]
            fn widen(self) -> Channels {
                let $value: Self = self;
                [u32::from_ne_bytes(<$sample>::to_ne_bytes($widen)), 0, 0, 0]
            }

            #[inline(always)]
            fn sample(channels: Channels) -> $sample {
                <$sample>::from_ne_bytes(channels[0].to_ne_bytes())
            }
        }

        texels!(@several $channel, $sample, 2: 0 1);
        texels!(@several $channel, $sample, 4: 0 1 2 3);
    )*};
    (@several $channel:ty, $sample:ty, $count:literal: $($index:literal)*) => {
        impl Texel for [$channel; $count] {
            type Sample = [$sample; $count];
        }

        impl Format<[$sample; $count]> for [$channel; $count] {
            const FORMAT: u32 = <$channel>::FORMAT;
            const CHANNELS: u32 = $count;
            const GIVES_INTEGERS: bool = <$channel>::GIVES_INTEGERS;

            #[inline(always)]
            fn widen(self) -> Channels {
                let mut channels: Channels = [0; 4];
                $(channels[$index] = Format::widen(self[$index])[0];)*
                channels
            }

            #[inline(always)]
            fn sample(channels: Channels) -> [$sample; $count] {
                [$(<$channel>::sample([channels[$index]; 4])),*]
            }
        }
    };
}

texels! {
    u8 = 1 => f32, false, |value| f32::from(value) / 255.0;
    u16 = 2 => f32, false, |value| f32::from(value) / 65535.0;
    u32 = 3 => u32, true, |value| value;
    i8 = 8 => f32, false, |value| f32::from(value.max(-127)) / 127.0;
    i16 = 9 => f32, false, |value| f32::from(value.max(-32767)) / 32767.0;
    i32 = 10 => i32, true, |value| value;
    f32 = 32 => f32, false, |value| value;
}

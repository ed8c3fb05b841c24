/// The GPU's own conversions and arithmetic. Each gives None where the crate's code must do: on the cpu device, on a
/// GPU without the instruction, and to convert a NaN, whose bits that code keeps.
#[allow(unsafe_code)]
mod gpu {
    use core::arch::asm;

    macro_rules! instructions {
        ($($name:ident($($operand:ident: $type:ty = $class:ident),*) -> $result:ty = $out:ident, sm $arch:literal, $text:literal, $is_fit:expr;)*) => {$(
            #[inline(always)]
            pub fn $name($($operand: $type),*) -> Option<$result> {
                // SAFETY: the linker answers the first, and the second only computes.
                unsafe {
                    let (has, result): (u32, $result);
                    asm!("gpustd.has {}, {}", const 2 * $arch, out(reg32) has, options(pure, nomem, nostack));
                    if has == 0 || !$is_fit {
                        return None;
                    }
                    asm!($text, out($out) result, $(in($class) $operand,)* options(pure, nomem, nostack));
                    Some(result)
                }
            }
        )*};
    }

    instructions! {
        to_f16(value: f32 = reg32) -> u16 = reg16, sm 70, "cvt.rn.f16.f32 {}, {};", !value.is_nan();
        from_f16(bits: u16 = reg16) -> f32 = reg32, sm 70, "cvt.f32.f16 {}, {};", (bits & 0x7fff <= 0x7c00);
        add_f16(left: u16 = reg16, right: u16 = reg16) -> u16 = reg16, sm 70, "add.rn.f16 {}, {}, {};", true;
        subtract_f16(left: u16 = reg16, right: u16 = reg16) -> u16 = reg16, sm 70, "sub.rn.f16 {}, {}, {};", true;
        multiply_f16(left: u16 = reg16, right: u16 = reg16) -> u16 = reg16, sm 70, "mul.rn.f16 {}, {}, {};", true;
        to_bf16(value: f32 = reg32) -> u16 = reg16, sm 80, "cvt.rn.bf16.f32 {}, {};", !value.is_nan();
        fused_bf16(left: u16 = reg16, right: u16 = reg16, addend: u16 = reg16) -> u16 = reg16, sm 80, "fma.rn.bf16 {}, {}, {}, {};", true;
    }
}

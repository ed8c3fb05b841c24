use crate::{check, rewrite};

fn module(code: &str) -> String {
    let lines: String = code
        .split("; ")
        .map(|line| format!("\t{line};\n"))
        .collect();
    format!(".address_size 64\n.func f()\n{{\n{lines}}}\n.func g()\n{{\n\tret;\n}}\n")
}

/// The instructions that replace `code`, which must break a rule where they do not.
fn plain(code: &str) -> String {
    assert_eq!(check(&module(code)).len(), 1, "{code}");
    let text = rewrite(&module(code));
    assert_eq!((check(&text), &rewrite(&text)), (Vec::new(), &text));
    let lines = text.lines().filter_map(|line| line.strip_prefix('\t'));
    let lines = lines.filter(|line| !line.starts_with('.') && *line != "ret;");
    lines.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_narrow_store_or_conversion_reads_a_narrow_register() {
    assert_eq!(
        plain("st.b8 [%rd1+2], %rd2"),
        "cvt.u16.u64 %ts0, %rd2; st.b8 [%rd1+2], %ts0;"
    );
    assert_eq!(
        plain("st.global.v2.b32 [%rd1], {%r1, %rd2}"),
        "cvt.u32.u64 %t0, %rd2; st.global.v2.b32 [%rd1], {%r1, %t0};"
    );
    assert_eq!(
        plain("cvt.s32.s8 %r2, %r1"),
        "cvt.u16.u32 %ts0, %r1; cvt.s32.s8 %r2, %ts0;"
    );
    assert!(
        plain("add.rn.f16 %rs1, %rs2, %rs3; st.b8 [%rd1], %rs1").contains("mov.b16 %ts0, %rs1")
    );
}

#[test]
fn a_byte_is_extended_by_a_conversion_of_its_own() {
    assert_eq!(
        plain("cvt.s8.s32 %rs1, %r1"),
        "cvt.u16.u32 %ts0, %r1; cvt.s16.s8 %rs1, %ts0;"
    );
}

#[test]
fn a_sign_is_extended_after_the_load() {
    assert_eq!(
        plain("ld.param.s8 %rs1, [p]"),
        "ld.param.b8 %ts0, [p]; cvt.s16.s8 %rs1, %ts0;"
    );
    assert_eq!(
        plain("ld.param.s32 %rd1, [p+4]"),
        "ld.param.b32 %t0, [p+4]; cvt.s64.s32 %rd1, %t0;"
    );
    assert!(plain("ld.global.s8 %rs1, [%rd1]").starts_with("ld.global.b8 %ts0"));
}

#[test]
fn a_sign_is_changed_alone_where_the_bits_can_be_seen() {
    assert!(
        plain("neg.f64 %rd2, %rd1; st.b64 [%rd3], %rd2")
            .starts_with("xor.b64 %rd2, %rd1, 0x8000000000000000;")
    );
    assert!(
        plain("abs.f32 %r2, %r1; selp.f32 %r3, %r2, %r1, %p1")
            .starts_with("and.b32 %r2, %r1, 0x7fffffff;")
    );
    assert!(plain("neg.f16x2 %r2, %r1; mov.b32 %r3, %r2").contains("0x80008000"));
}

#[test]
fn a_magnitude_is_not_compared_where_ptxas_can_see_it() {
    assert!(plain("abs.f32 %r2, %r1; setp.ge.f32 %p1, %r2, 0f00000000").starts_with("and.b32 %r2"));
}

#[test]
fn both_halves_of_a_double_are_read() {
    let start = "sub.rn.f64 %rd2, %rd1, %rd1; mov.b64 %rd3, %rd2";
    for reader in [
        "st.b8 [%rd1], %rd3",
        "and.b64 %rd4, %rd3, 255",
        "mov.b64 {%r1, _}, %rd3",
    ] {
        let text = plain(&format!("{start}; {reader}"));
        assert!(text.contains("shr.u64 %hd1, %rd3, 32;"), "{text}");
    }
    let whole = module(&format!(
        "{start}; st.b64 [%rd1], %rd3; and.b64 %rd4, %rd1, 255"
    ));
    assert_eq!(rewrite(&whole), whole);
}

#[test]
fn bits_change_their_kind_in_a_hidden_copy() {
    assert_eq!(
        plain("cvt.rn.f32.u16 %r1, %rs1; cvt.u64.u32 %rd1, %r1"),
        "cvt.rn.f32.u16 %r1, %rs1; ld.const.b32 %t0, [__gpustd_zero]; xor.b32 %h0, %r1, %t0; \
         cvt.u64.u32 %rd1, %h0;"
    );
    for code in [
        "cvt.u32.u16 %r1, %rs1; cvt.f64.f32 %rd1, %r1",
        "cvt.u32.u16 %r2, %rs1; and.b32 %r1, %r2, 255; cvt.rzi.s64.f32 %rd1, %r1",
        "selp.b32 %r1, 1, 0, %p1; cvt.f64.f32 %rd1, %r1",
        "mov.b32 %r2, 1; selp.b32 %r1, %r2, 0, %p1; cvt.f64.f32 %rd1, %r1",
        "cvt.rzi.u32.f32 %r1, %r2; mul.rn.f32 %r3, %r1, %r1",
        "ld.b16 %r2, [%rd1]; mov.b32 %r1, %r2; setp.nan.f32 %p1, %r1, %r1",
        "selp.f32 %r1, 0f3F800000, 0f00000000, %p1; cvt.rn.f64.u32 %rd1, %r1",
    ] {
        assert!(plain(code).contains("xor.b32 %h0, %r1, %t0;"), "{code}");
    }
    let carried = module(
        "ld.b64 %rd2, [%rd1]; mov.b64 {%r1, %r2}, %rd2; add.rn.f32 %r3, %r1, %r2; \
         shfl.sync.bfly.b32 %r4, %r3, 1, 31, -1; add.rn.f32 %r5, %r3, %r4; \
         mov.b64 %rd3, {%r5, %r3}; st.b64 [%rd1], %rd3",
    );
    assert_eq!(rewrite(&carried), carried);
}

#[test]
fn conversions_of_floats_are_parted_from_their_neighbours() {
    for code in [
        "ld.s8 %r1, [%rd1]; cvt.rn.f32.u32 %r2, %r1",
        "cvt.rzi.s32.f32 %r1, %r2; cvt.u16.u32 %rs1, %r1",
        "cvt.rn.f32.f64 %r2, %rd1; mov.b32 %r1, %r2; cvt.rn.f16.f32 %rs1, %r1",
    ] {
        assert!(plain(code).contains("xor.b32 %h0, %r1, %t0;"), "{code}");
    }
    assert!(plain("cvt.rn.f32.s8 %r2, %r1").ends_with("cvt.rn.f32.s8 %r2, %hs0;"));
}

#[test]
fn a_word_is_taken_apart_by_shifting() {
    assert_eq!(
        plain("ld.s8 %r1, [%rd1]; mov.b32 {_, %rs1}, %r1"),
        "ld.s8 %r1, [%rd1]; shr.u32 %t0, %r1, 16; cvt.u16.u32 %rs1, %t0;"
    );
    assert!(plain("mov.b32 {%rs1, %rs2}, %r1").starts_with("cvt.u16.u32 %rs1, %r1; shr.u32"));
}

#[test]
fn a_negative_zero_is_hidden() {
    assert_eq!(
        plain("selp.f32 %r3, 0fBF800000, 0f80000000, %p1"),
        "ld.const.b32 %t0, [__gpustd_zero]; xor.b32 %t1, %t0, 0x80000000; selp.f32 %r3, 0fBF800000, %t1, %p1;"
    );
}

#[test]
fn a_byte_is_taken_as_a_field() {
    assert_eq!(
        plain("prmt.b32 %r2, %r1, 0, 0x7773U"),
        "bfe.u32 %r2, %r1, 24, 8;"
    );
    assert_eq!(
        plain("prmt.b32 %r2, %r1, 0, 0x9991U"),
        "bfe.s32 %r2, %r1, 8, 8;"
    );
}

#[test]
fn shifts_that_ptxas_would_merge_wrongly_are_hidden() {
    let halves = "shr.u64 %rd2, %rd1, 59; shl.b64 %rd3, %rd1, 5";
    for difference in [
        "sub.s64 %rd4, %rd2, %rd3",
        "sub.s64 %rd4, %rd3, %rd2",
        "neg.s64 %rd4, %rd3",
    ] {
        assert!(plain(&format!("{halves}; {difference}")).starts_with("shr.u64 %hd0, %rd1, 59;"));
    }
    let quarter = "ld.b16 %rd1, [%rd9]; shl.b64 %rd2, %rd1, 48";
    assert!(
        plain(&format!("{quarter}; or.b64 %rd3, %rd2, %rd1")).contains("shl.b64 %hd0, %rd1, 48;")
    );
    for harmless in [halves, quarter] {
        let text = module(&format!("{harmless}; or.b64 %rd4, %rd2, %rd3"));
        assert_eq!(rewrite(&text), text);
    }
}

#[test]
fn short_arithmetic_is_extended_and_cut() {
    assert_eq!(
        plain("neg.s16 %rs2, %rs1"),
        "cvt.s32.s16 %t0, %rs1; neg.s32 %t1, %t0; cvt.u16.u32 %rs2, %t1;"
    );
    assert_eq!(
        plain("mul.hi.u16 %rs2, %rs1, -3"),
        "cvt.u32.u16 %t0, %rs1; cvt.u32.u16 %t1, -3; mul.lo.u32 %t2, %t0, %t1; \
         shr.u32 %t3, %t2, 16; cvt.u16.u32 %rs2, %t3;"
    );
    assert!(plain("mul.wide.s16 %r1, %rs1, %rs2").ends_with("mul.lo.s32 %r1, %t0, %t1;"));
    assert!(plain("shr.s16 %rs2, %rs1, %r1").contains("shr.s32 %t1, %t0, %r1;"));
}

#[test]
fn extremes_are_hidden_however_they_are_written() {
    assert_eq!(
        plain("min.f32 %r2, %r1, 0f3F800000"),
        "min.f32 %h0, %r1, 0f3F800000; ld.const.b32 %t0, [__gpustd_zero]; xor.b32 %r2, %h0, %t0;"
    );
    assert_eq!(
        plain("max.f64 %rd3, %rd1, %rd2"),
        "max.f64 %hd0, %rd1, %rd2; ld.const.b64 %td0, [__gpustd_zero]; shr.u64 %hd1, %hd0, 32; \
         and.b64 %hd2, %hd1, %td0; xor.b64 %rd3, %hd0, %hd2;"
    );
    for code in [
        "abs.s64 %rd2, %rd1",
        "max.s16 %rs3, %rs1, %rs2",
        "setp.lt.s32 %p1, %r1, 7; selp.b32 %r2, 7, %r1, %p1",
    ] {
        assert!(plain(code).contains("xor.b"), "{code}");
    }
    assert_eq!(
        rewrite(&module("abs.s32 %r1, %r2"))
            .matches(".const .align 8")
            .count(),
        1
    );
}

#[test]
fn a_products_high_half_is_hidden() {
    assert_eq!(
        plain("mul.hi.u32 %r3, %r1, %r2"),
        "mul.hi.u32 %h0, %r1, %r2; ld.const.b32 %t0, [__gpustd_zero]; xor.b32 %r3, %h0, %t0;"
    );
    assert!(plain("mul.hi.s32 %r3, %r1, 7").contains("xor.b32 %r3"));
}

#[test]
fn a_sum_that_took_a_carry_is_hidden() {
    assert_eq!(
        plain("add.cc.s64 %rd3, %rd1, %rd2; addc.cc.s64 %rd5, %rd4, 0"),
        "add.cc.s64 %rd3, %rd1, %rd2; addc.cc.s64 %hd0, %rd4, 0; \
         ld.const.b64 %td0, [__gpustd_zero]; xor.b64 %rd5, %hd0, %td0;"
    );
    assert!(plain("subc.cc.s64 %rd5, 0, %rd4").contains("xor.b64 %rd5"));
}

#[test]
fn plain_code_is_left_as_it_is() {
    let text = module(
        "st.b8 [%rd1], %rs1; st.b32 [%rd1], 7; add.s16 %rs1, %rs1, 1; min.u64 %rd1, %rd2, %rd3; \
         abs.f32 %r8, %r2; mul.rn.f32 %r9, %r8, %r8; ld.s8 %r4, [%rd1]; \
         setp.lt.s32 %p1, %r1, 7; selp.b32 %r5, 7, %r3, %p1; cvt.u16.u64 %rs1, %rd1",
    );
    assert_eq!((check(&text), rewrite(&text)), (Vec::new(), text));
}

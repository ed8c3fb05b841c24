//! The rules. Each gives the instructions that replace one that breaks it.

use crate::function::{Function, ZERO};
use crate::instruction::{Instruction, Type, is_hidden, is_temporary, register_bits};

type Rule = fn(&Instruction<'_>, &mut Function<'_>) -> Option<Vec<String>>;

pub const RULES: [(&str, Rule); 14] = [
    ("a word is taken apart by a move", split_by_shifting),
    ("ptxas can see bits change their kind", hide_other_kind),
    ("ptxas can merge two conversions", part_conversions),
    ("a source register is wider than its type", cut_sources),
    ("a conversion gives 8 bits", convert_through_16_bits),
    ("a load extends a sign", load_without_sign),
    ("a NaN's bits can change", change_only_the_sign),
    ("arithmetic is done in 16 bits", compute_in_32_bits),
    (
        "ptxas can see a minimum, maximum or magnitude",
        hide_extremes,
    ),
    ("ptxas can see a negative zero", hide_negative_zero),
    ("a byte is taken by permuting", extract_as_field),
    ("ptxas can merge a shift wrongly", hide_shift),
    ("ptxas can see a product's high half", hide_high_half),
    ("ptxas can see a sum that took a carry", hide_carried_sum),
];

/// If a narrower load wrote the word, ptxas gives its low half for both.
fn split_by_shifting(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    if old.name != "mov.b32" {
        return None;
    }
    let (results, sources) = old.results_and_sources();
    let (&[low, high], &[word]) = (&results[..], &sources[..]) else {
        return None;
    };
    let mut lines: Vec<String> = Vec::new();
    lines.extend((low != "_").then(|| format!("cvt.u16.u32 {low}, {word}")));
    if high != "_" {
        let shifted: String = function.temporary(32);
        lines.push(format!("shr.u32 {shifted}, {word}, 16"));
        lines.push(format!("cvt.u16.u32 {high}, {shifted}"));
    }
    Some(lines)
}

/// A store or a conversion may name a register that is wider than its type, to take the low bits. But
/// LLVM's registers have no type, so ptxas takes one from the instruction that wrote the register. If
/// that made a float, ptxas converts its value instead.
fn cut_sources(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let bits = old
        .ty()
        .filter(|_| ["st", "cvt"].contains(&old.operation()))?
        .bits;
    // There are no 8-bit registers.
    let wanted = bits.max(16);
    let mut lines: Vec<String> = Vec::new();
    let mut operands: Vec<String> = vec![old.operands[0].to_owned()];
    for &operand in &old.operands[1..] {
        let register = operand.trim_matches(['{', '}', ' ']);
        let may_be_half = function.has_half_floats && register.starts_with("%rs");
        let cut = match register_bits(register) {
            Some(has) if has > wanted => format!("cvt.u{wanted}.u{has}"),
            Some(has) if has > bits && may_be_half => "mov.b16".to_owned(),
            _ => {
                operands.push(operand.to_owned());
                continue;
            }
        };
        let low = function.temporary(wanted);
        lines.push(format!("{cut} {low}, {register}"));
        operands.push(operand.replace(register, &low));
    }
    (!lines.is_empty()).then(|| [lines, vec![old.with(&operands)]].concat())
}

/// LLVM relies on `cvt.s8.s32` to extend the sign through its 16-bit register, which nvcc never does.
fn convert_through_16_bits(
    old: &Instruction<'_>,
    function: &mut Function<'_>,
) -> Option<Vec<String>> {
    let (to, from) = (old.result_type()?, old.ty()?);
    let &[result, source] = &old.operands[..] else {
        return None;
    };
    let class = to.class;
    if old.name != format!("cvt.{class}8.{}{}", from.class, from.bits) {
        return None;
    }
    let (bits, low) = (register_bits(result)?, function.temporary(16));
    Some(vec![
        format!("cvt.u16.u{} {low}, {source}", from.bits.max(16)),
        format!("cvt.{class}{bits}.{class}8 {result}, {low}"),
    ])
}

/// ptxas extends the sign of a parameter through all 32 bits of a 16-bit register, and then compares it
/// as if the upper half were zero. Loads from memory into whole registers stay, as nvcc has those.
fn load_without_sign(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let Type { class, bits } = old.ty().filter(|_| old.operation() == "ld")?;
    let &[result, address] = &old.operands[..] else {
        return None;
    };
    let whole = register_bits(result)?;
    if class != 's' || whole == bits || whole > 16 && !old.has("param") {
        return None;
    }
    let (load, _) = old.name.rsplit_once('.')?;
    let raw = function.temporary(bits.max(16));
    Some(vec![
        format!("{load}.b{bits} {raw}, {address}"),
        format!("cvt.s{whole}.s{bits} {result}, {raw}"),
    ])
}

/// `neg` and `abs` may give any NaN, where Rust changes the sign bit alone. LLVM also makes them out of
/// `copysign`. They stay where only arithmetic reads the result, since they cost nothing there.
fn change_only_the_sign(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let &[result, source] = &old.operands[..] else {
        return None;
    };
    if !old.changes_sign() || !function.shows_bits_of(result) {
        return None;
    }
    let bits = register_bits(result)?;
    let signs: u64 = match old.name.ends_with("x2") {
        true => 0x8000_8000,
        false => 1 << (bits - 1),
    };
    let (operation, mask) = match old.operation() {
        "neg" => ("xor", signs),
        _ => ("and", !signs & u64::MAX >> (64 - bits)),
    };
    Some(vec![format!(
        "{operation}.b{bits} {result}, {source}, {mask:#x}"
    )])
}

/// A GPU has only 32-bit arithmetic, and ptxas forgets to wrap some 16-bit results: it negates -32768
/// to +32768. C++ never asks it to, since it computes in `int`. So the extension and the cut are written
/// out. Addition, comparison and the operations on bits stay, as nvcc has those.
fn compute_in_32_bits(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let Type { class, .. } = old.ty().filter(|ty| ty.bits == 16 && ty.class != 'f')?;
    let operation = old.operation();
    let is_arithmetic = [
        "neg", "abs", "sub", "mul", "mad", "div", "rem", "min", "max",
    ]
    .contains(&operation);
    if !is_arithmetic && old.name != "shr.s16" {
        return None;
    }
    let mut lines: Vec<String> = Vec::new();
    let mut sources: Vec<String> = Vec::new();
    for (index, &source) in old.operands[1..].iter().enumerate() {
        let is_wide = (operation, index) == ("shr", 1) || old.has("wide") && index == 2;
        sources.push(if is_wide {
            source.to_owned()
        } else {
            function.temporary(32)
        });
        lines.extend(
            (!is_wide).then(|| format!("cvt.{class}32.{class}16 {}, {source}", sources[index])),
        );
    }
    let (result, sources) = (old.operands[0], sources.join(", "));
    let low = if ["mul", "mad"].contains(&operation) {
        ".lo"
    } else {
        ""
    };
    let mut whole = if old.has("wide") {
        result.to_owned()
    } else {
        function.temporary(32)
    };
    lines.push(format!("{operation}{low}.{class}32 {whole}, {sources}"));
    if old.has("hi") {
        // LLVM has no use for `mad.hi`, whose addend would belong after the shift.
        (operation == "mul").then_some(())?;
        let product = std::mem::replace(&mut whole, function.temporary(32));
        lines.push(format!("shr.u32 {whole}, {product}, 16"));
    }
    lines.extend((!old.has("wide")).then(|| format!("cvt.u16.u32 {result}, {whole}")));
    Some(lines)
}

/// ptxas merges a minimum or maximum with the next, and then loses a negated operand or a NaN. It also
/// takes a magnitude to be positive, which that of the least integer is not. It finds these operations
/// in comparisons and selections too. So each result is mixed with a zero that ptxas cannot see.
fn hide_extremes(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let Type { class, bits } = old.ty()?;
    // ptxas has nothing to merge 64-bit integers into.
    let has_instruction = class == 'f' || bits < 64;
    let is_extreme = match (old.operation(), &old.operands[..]) {
        ("abs", _) => class == 's',
        ("min" | "max", _) => has_instruction,
        ("selp", &[_, then, otherwise, predicate]) => {
            let is_compared = |value: &str| function.orders(predicate, value);
            has_instruction && (is_compared(then) || is_compared(otherwise))
        }
        _ => false,
    };
    if !is_extreme || is_hidden(old.operands[0]) {
        return None;
    }
    hide_result(old, function)
}

/// The instruction, with its result mixed with a zero that ptxas cannot see.
///
/// If only the low half of an `f64` extreme is read, ptxas can turn its comparison into another. So
/// there the zero is made from the high half, which keeps that in use.
fn hide_result(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let Type { class, bits } = old.ty()?;
    let result: &str = old.operands[0];
    let (hidden, mut zero) = (function.hidden(bits), function.temporary(bits));
    let mut lines: Vec<String> = vec![
        old.with(&[&[hidden.as_str()], &old.operands[1..]].concat()),
        format!("ld.const.b{bits} {zero}, [{ZERO}]"),
    ];
    if (class, bits) == ('f', 64) {
        let [high, masked] = [(); 2].map(|()| function.hidden(64));
        lines.push(format!("shr.u64 {high}, {hidden}, 32"));
        lines.push(format!("and.b64 {masked}, {high}, {zero}"));
        zero = masked;
    }
    lines.push(format!("xor.b{bits} {result}, {hidden}, {zero}"));
    Some(lines)
}

/// ptxas merges conversions as if what passed between them were a number, though one wrote a float and the
/// next reads an integer, or the reverse. So bits change their kind only in a copy that is mixed with a zero.
///
/// If only the low half of an `f64` is read, ptxas removes the other, and can remove an unrelated instruction
/// with it: a function has lost its result so. There the zero is made from the high half.
fn hide_other_kind(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let only_carries: bool = old.passes_on()
        || ["st", "shfl"].contains(&old.operation())
        || old.operation() == "mov" && old.destinations() == 1;
    let kinds = function.kinds().filter(|_| !only_carries)?;
    let is_hiding: bool = is_hidden(old.operands[0]) && ["shr", "xor"].contains(&old.operation());
    let others = match old.reads_floats() {
        true => &kinds.integers,
        false if is_hiding => return None,
        false => &kinds.floats,
    };
    let sources: &[&str] = &old.operands[old.destinations()..];
    let source: &str = sources.iter().find(|source| others.contains(**source))?;
    hide_source(old, source, function)
}

/// ptxas merges a conversion to or from a float with the step before or after it, and can lose what that did:
/// a byte that was extended by its sign, and is then read as unsigned, becomes a negative float.
fn part_conversions(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let kinds = function.kinds().filter(|_| old.operation() == "cvt")?;
    let &[_, source] = &old.operands[..] else {
        return None;
    };
    let is_computed: bool = kinds.integers.contains(source) || is_temporary(source);
    let can_merge: bool = kinds.converted.contains(source) || old.converts_floats() && is_computed;
    can_merge.then(|| hide_source(old, source, function))?
}

/// The instruction, reading a copy of `source` that is mixed with a zero.
fn hide_source(
    old: &Instruction<'_>,
    source: &str,
    function: &mut Function<'_>,
) -> Option<Vec<String>> {
    let bits: u32 = register_bits(source)?;
    let (mut zero, copy) = (function.temporary(bits), function.hidden(bits));
    let mut lines: Vec<String> = vec![format!("ld.const.b{bits} {zero}, [{ZERO}]")];
    if bits == 64 && !old.reads_floats() {
        let [high, masked] = [(); 2].map(|()| function.hidden(bits));
        lines.push(format!("shr.u64 {high}, {source}, 32"));
        lines.push(format!("and.b64 {masked}, {high}, {zero}"));
        zero = masked;
    }
    lines.push(format!("xor.b{bits} {copy}, {source}, {zero}"));
    let mut operands: Vec<&str> = old.operands.clone();
    for operand in &mut operands[old.destinations()..] {
        *operand = if *operand == source { &copy } else { operand };
    }
    lines.push(old.with(&operands));
    Some(lines)
}

/// ptxas writes a choice between -1.0 and -0.0 as an integer's conversion, which gives +0.0.
fn hide_negative_zero(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let is_negative_zero = |operand: &str| ["0f80000000", "0d8000000000000000"].contains(&operand);
    let place: usize = old
        .operands
        .iter()
        .position(|operand| is_negative_zero(operand))?;
    let bits: u32 = old.ty().filter(|_| old.passes_on())?.bits;
    let (zero, negative) = (function.temporary(bits), function.temporary(bits));
    let mut operands: Vec<&str> = old.operands.clone();
    operands[place] = &negative;
    Some(vec![
        format!("ld.const.b{bits} {zero}, [{ZERO}]"),
        format!("xor.b{bits} {negative}, {zero}, {:#x}", 1_u64 << (bits - 1)),
        old.with(&operands),
    ])
}

/// ptxas merges one permutation into the next, even if a selection has overwritten its source meanwhile.
fn extract_as_field(old: &Instruction<'_>, _: &mut Function<'_>) -> Option<Vec<String>> {
    let ("prmt.b32", &[result, source, "0", selector]) = (old.name, &old.operands[..]) else {
        return None;
    };
    let (class, byte): (char, usize) = match selector.strip_suffix('U')? {
        unsigned @ ("0x7770" | "0x7771" | "0x7772" | "0x7773") => {
            ('u', unsigned[5..].parse().ok()?)
        }
        signed @ ("0x8880" | "0x9991" | "0xaaa2" | "0xbbb3") => ('s', signed[5..].parse().ok()?),
        _ => return None,
    };
    Some(vec![format!(
        "bfe.{class}32 {result}, {source}, {}, 8",
        byte * 8
    )])
}

/// `shifts` says which, and why.
fn hide_shift(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    let result: &str = old.operands[0];
    let is_shift: bool = ["shl.b64", "shr.u64"].contains(&old.name);
    if !is_shift || is_hidden(result) || !function.is_risky_shift(result) {
        return None;
    }
    hide_result(old, function)
}

/// ptxas merges a product's high half into a wider subtraction, and then borrows although the low word that it
/// takes away is zero.
fn hide_high_half(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    if !["mul.hi.u32", "mul.hi.s32"].contains(&old.name) || is_hidden(old.operands[0]) {
        return None;
    }
    hide_result(old, function)
}

/// ptxas merges the carry into a later sum, and still adds it if the first sum was negated on the way.
fn hide_carried_sum(old: &Instruction<'_>, function: &mut Function<'_>) -> Option<Vec<String>> {
    if !["addc", "subc"].contains(&old.operation()) || is_hidden(old.operands[0]) {
        return None;
    }
    hide_result(old, function)
}

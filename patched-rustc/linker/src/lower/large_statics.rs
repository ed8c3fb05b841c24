//! Takes the contents of large statics out of the code.
//!
//! PTX spells each byte as a number, and ptxas reads a megabyte or two of them a second. So such a
//! static is defined as zeros, and the image carries its bytes for the launcher to write. Statics
//! that only those bytes point to, such as the strings of a table, need no name in the code. They
//! are packed into one pool.
//!
//! It runs after `statics`, so every pointer is a whole word, and none closes a cycle.

use std::collections::{HashMap, HashSet};

use gpustd_image::{ADDRESSES_SYMBOL, Statics};

use super::segments::{Place, Segments};
use super::statics::{Fixup, Move};
use crate::llvm::{Linkage, Module, Value};
use crate::{Error, symbols};

/// From this size on, a static is large. What it points to counts too.
const LARGE_BYTES: u64 = 64 << 10;
/// While all the others add up to more than `TEXT_BYTES`, the next of these takes its place.
const SMALLER_BYTES: [u64; 2] = [4 << 10, 256];
const TEXT_BYTES: u64 = 1 << 20;

const POOL_SYMBOL: &str = "__gpustd_pool";

/// Takes out the moves of large statics, which one lane would be slow to make: the launcher writes
/// those statics where they belong. Fix-ups come before moves, so a static that holds one still moves.
pub fn take_moves(moves: &mut Vec<Move>, fixups: &[Fixup]) -> Vec<Move> {
    let holders: HashSet<Value> = fixups.iter().map(|fixup| fixup.holder).collect();
    moves
        .extract_if(.., |row| {
            row.bytes >= LARGE_BYTES && !holders.contains(&row.variable)
        })
        .collect()
}

/// `placed` is what [`take_moves`] gave.
pub fn run(module: &Module<'_>, placed: &[Move]) -> Result<Statics, Error> {
    let aligns: HashMap<Value, u32> = placed.iter().map(|row| (row.variable, row.align)).collect();
    let mut large = choose(module);
    large.extend(aligns.keys());
    if large.is_empty() {
        return Ok(Statics::default());
    }
    let named = named_in_code(module, &large, aligns.keys().copied());
    let (kept, pooled): (Vec<Value>, Vec<Value>) = module
        .variables()
        .into_iter()
        .partition(|variable| named.contains(variable));

    let mut segments = Segments::new(module, make_pool(module, &pooled));
    for &variable in &pooled {
        segments.add(variable, 1)?;
    }
    for variable in kept.into_iter().filter(|one| large.contains(one)) {
        segments.add(variable, aligns.get(&variable).copied().unwrap_or(1))?;
        variable.fill_at_load();
    }
    let (statics, addresses) = segments.finish();
    if !addresses.is_empty() {
        module.define_constant(ADDRESSES_SYMBOL, Value::packed(&addresses), 8);
    }
    // Deleted one by one, each would rebuild the old contents of the table that points to it.
    for variable in pooled {
        variable.set_linkage(Linkage::LLVMInternalLinkage);
    }
    module.run("globaldce", None, None);
    Ok(statics)
}

fn pointees(variable: Value) -> Vec<Value> {
    let mut found: Vec<Value> = Vec::new();
    if let Some(contents) = variable.initialiser() {
        contents
            .for_each_global(&mut |global| found.extend(global.is_variable().then_some(global)));
    }
    found
}

/// The large statics.
fn choose(module: &Module<'_>) -> HashSet<Value> {
    let weigh = |least| {
        let mut scales = Scales {
            module,
            least,
            seen: HashSet::new(),
            large: HashSet::new(),
        };
        // Holders first, so that a table is weighed with its strings.
        let held: HashSet<Value> = module.variables().into_iter().flat_map(pointees).collect();
        let holders = module.variables().into_iter();
        let rest: u64 = holders
            .filter(|variable| !held.contains(variable))
            .map(|variable| scales.weigh(variable))
            .sum();
        (scales.large, rest)
    };
    let (mut large, mut rest) = weigh(LARGE_BYTES);
    for least in SMALLER_BYTES {
        if rest > TEXT_BYTES {
            (large, rest) = weigh(least);
        }
    }
    large
}

struct Scales<'m, 'c> {
    module: &'m Module<'c>,
    least: u64,
    seen: HashSet<Value>,
    large: HashSet<Value>,
}

impl Scales<'_, '_> {
    /// The bytes that this static and its pointees leave in the code, beyond those counted so far.
    fn weigh(&mut self, variable: Value) -> u64 {
        if !self.seen.insert(variable) || variable.initialiser().is_none_or(Value::is_blank) {
            return 0;
        }
        let held: u64 = pointees(variable)
            .into_iter()
            .map(|pointee| self.weigh(pointee))
            .sum();
        let bytes = held + self.module.layout().size(variable.content_type());
        if bytes < self.least || variable.section() == symbols::SHARED_SECTION {
            return bytes;
        }
        self.large.insert(variable);
        0
    }
}

/// The statics that keep a name: `roots`, the runtime's, those that functions use, and those that
/// the ones left in the code point to.
fn named_in_code(
    module: &Module<'_>,
    large: &HashSet<Value>,
    roots: impl Iterator<Item = Value>,
) -> HashSet<Value> {
    let mut pending: Vec<Value> = roots.collect();
    pending.extend(module.variables().into_iter().filter(|variable| {
        variable.is_declaration()
            || variable.name().starts_with(symbols::PREFIX)
            || variable.section() == symbols::SHARED_SECTION
    }));
    let functions = module.definitions().into_iter();
    for operand in functions
        .flat_map(Value::instructions)
        .flat_map(Value::operands)
    {
        operand
            .for_each_global(&mut |global| pending.extend(global.is_variable().then_some(global)));
    }
    let mut named: HashSet<Value> = HashSet::new();
    while let Some(variable) = pending.pop() {
        if named.insert(variable) && !large.contains(&variable) {
            pending.extend(pointees(variable));
        }
    }
    named
}

/// Defines one static with room for all of `members`, and says where in it each lies.
fn make_pool(module: &Module<'_>, members: &[Value]) -> HashMap<Value, Place> {
    let Some(align) = members.iter().map(|member| member.alignment()).max() else {
        return HashMap::new();
    };
    let (mut end, mut offsets): (u64, Vec<u64>) = (0, Vec::new());
    for member in members {
        let start = end.next_multiple_of(member.alignment().into());
        offsets.push(start);
        end = start + module.layout().size(member.content_type()).max(1);
    }
    let holder = module.add_variable(POOL_SYMBOL, module.context.int(8).array(end), 0);
    holder.set_alignment(align).fill_at_load();
    std::iter::zip(members, offsets)
        .map(|(&member, offset)| (member, Place { holder, offset }))
        .collect()
}

#[cfg(test)]
mod tests {
    use gpustd_image::{Pointer, Statics};

    use crate::lower::statics;
    use crate::testing::ptx_after;

    fn carry(source: &str) -> (Statics, String) {
        let mut carried = Statics::default();
        let ptx = ptx_after(source, |module| {
            let (fixups, mut moves) = statics::run(module).unwrap();
            let placed = super::take_moves(&mut moves, &fixups);
            carried = super::run(module, &placed).unwrap();
        });
        (carried, ptx)
    }

    #[test]
    fn zeros_are_neither_text_nor_bytes() {
        let (statics, ptx) = carry(
            "@big = constant <{ i128, [1000000 x i8], double, <2 x i32> }>
                 <{ i128 18446744073709551618, [1000000 x i8] zeroinitializer, double 2.0, <2 x i32> <i32 3, i32 4> }>
             @small = constant i64 7
             define i64 @f() { %v = load i64, ptr @big ret i64 %v }
             define ptr @g() { ret ptr @small }",
        );
        let words = |words: [u64; 2]| words.map(u64::to_le_bytes).concat();
        let found: Vec<_> = statics
            .segments
            .into_iter()
            .map(|one| (one.offset, one.bytes))
            .collect();
        assert_eq!(
            found,
            [
                (0, words([2, 1])),
                (1_000_016, words([2_f64.to_bits(), 4 << 32 | 3]))
            ]
        );
        assert!(
            ptx.contains("big[1000032];") && ptx.contains("small = 7"),
            "{ptx}"
        );
    }

    #[test]
    fn what_only_a_large_table_points_to_is_pooled() {
        let (statics, ptx) = carry(
            "@first = constant i64 5
             @second = constant [2 x i64] [i64 6, i64 7]
             @table = constant <{ ptr, ptr, ptr, [70000 x i8] }>
                 <{ ptr @first, ptr getelementptr (i8, ptr @second, i64 8), ptr @f, [70000 x i8] undef }>
             define ptr @f() { ret ptr @table }",
        );
        assert!(
            !ptx.contains("second") && ptx.contains("{generic(__gpustd_pool), generic(table), f}"),
            "{ptx}"
        );
        assert_eq!(
            statics.segments[1].pointers[2],
            Pointer {
                offset: 16,
                target: 2
            }
        );
        let written: Vec<_> = statics.writes(&[1000, 2000, 3000]).collect();
        let words = |words: [u64; 3]| words.map(u64::to_le_bytes).concat().into();
        assert_eq!(
            written,
            [(1000, words([5, 6, 7])), (2000, words([1000, 1016, 3000]))]
        );
    }

    #[test]
    fn many_middling_statics_count_as_large() {
        let text = "x".repeat(8000);
        let each = |n| {
            format!(
                "@s{n} = constant [8000 x i8] c\"{text}\" define ptr @f{n}() {{ ret ptr @s{n} }}\n"
            )
        };
        let carried = |count| {
            carry(&(0..count).map(each).collect::<String>())
                .0
                .segments
                .len()
        };
        assert_eq!((carried(10), carried(200)), (0, 200));
    }
}

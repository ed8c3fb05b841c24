//! Decides whether a panic's message can be written later, by another thread.
//!
//! By then the lane's stack and shared memory are gone, and later launches may have rewritten any
//! buffer. So each value that the message shows must be a constant or be copied whole by the lane,
//! and the code that formats it must not care where it runs. Whatever is not recognised is refused.

use std::collections::BTreeMap;

use super::timeless::is_timeless;
use super::{is_local, local_bytes};
use crate::analysis::{self, base_of};
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::symbols;

const POINTER_BYTES: u64 = 8;
/// An element of `format_args!`'s array is the address of a value and the function that formats it.
const ARGUMENT_BYTES: i64 = 16;

/// Types of core that hold no pointer unless their parameters do.
const PLAIN: [&str; 8] = [
    "core::option::Option",
    "core::result::Result",
    "core::ops::range::Range",
    "core::ops::range::RangeInclusive",
    "core::num::nonzero::NonZero",
    "core::num::wrapping::Wrapping",
    "core::str::error::Utf8Error",
    "core::time::Duration",
];

/// A number that the message borrows from memory that may change.
pub struct Borrow {
    /// The panic, or a store to its arguments, and the operand that is the address.
    user: Value,
    operand: u32,
    /// How many references lie between that address and the number.
    references: usize,
    bytes: u32,
}

impl Borrow {
    /// Makes `panic` borrow a local copy instead.
    pub fn copy(&self, module: &Module<'_>, panic: Value) {
        let (builder, pointer) = (module.builder(), module.context.pointer());
        let mut address = self.user.operand(self.operand);
        for _ in 0..self.references {
            address = builder.before(panic).load(pointer, address);
        }
        let ty = module.context.int(self.bytes * 8);
        let mut copy = builder.before(panic).load(ty, address);
        for _ in 0..=self.references {
            copy = spill(&builder, copy, panic);
        }
        self.user.set_operand(self.operand, copy);
    }
}

fn spill(builder: &Builder<'_>, value: Value, before: Value) -> Value {
    let local = builder.at_start(before.function()).alloca(value.ty());
    builder.before(before).store(value, local);
    local
}

/// The numbers to copy, or None if the panic must run where it is. `moved` is the writes that build
/// the panic's arguments, and then the panic.
pub fn borrows(module: &Module<'_>, moved: &[Value]) -> Option<Vec<Borrow>> {
    let (&panic, writes) = moved.split_last()?;
    let mut message = Message {
        module,
        writes,
        borrows: Vec::new(),
    };
    let name = path_of(panic.callee());
    let compared = name
        .strip_prefix("core::panicking::assert_failed::<")
        .and_then(|types| types.strip_suffix('>')?.split_once(", "));
    let checked: &[usize] = if name == "core::panicking::panic_fmt" {
        message.list(panic.operand(1))?;
        &[1]
    } else if name == "core::result::unwrap_failed" {
        message.value(panic, 2, panic.operand(3))?;
        &[2, 3]
    } else if let Some((left, right)) = compared {
        message.value_of_type(panic, 1, left)?;
        message.value_of_type(panic, 2, right)?;
        message.list(panic.operand(4))?;
        &[1, 2, 4]
    } else {
        &[]
    };
    let mut arguments = panic.arguments().into_iter().enumerate();
    arguments
        .all(|(index, argument)| {
            let ty = argument.ty();
            let is_number = ty.int_bits().or(ty.float_bits()).is_some();
            checked.contains(&index) || is_number || is_timeless(argument)
        })
        .then_some(message.borrows)
}

struct Message<'a, 'c> {
    module: &'a Module<'c>,
    writes: &'a [Value],
    borrows: Vec<Borrow>,
}

impl Message<'_, '_> {
    /// The array of `format_args!`, which must be filled beside the panic.
    fn list(&mut self, list: Value) -> Option<()> {
        if is_timeless(list) {
            return Some(());
        }
        let mut stores: BTreeMap<i64, Value> = BTreeMap::new();
        for (offset, store) in stores_to(list)? {
            if self.writes.contains(&store) && stores.insert(offset, store).is_some() {
                return None;
            }
        }
        let count = local_bytes(self.module, list) as i64 / ARGUMENT_BYTES;
        for start in (0..count).map(|index| index * ARGUMENT_BYTES) {
            let address = stores.remove(&start)?;
            let formatter = stores.remove(&(start + POINTER_BYTES as i64))?.operand(0);
            // A width or a precision takes the formatter's place.
            if formatter.ty().int_bits() != Some(16) {
                self.value(address, 0, formatter)?;
            }
        }
        stores.is_empty().then_some(())
    }

    /// The value that an operand of `user` points to, with its function or its table of `Debug`.
    fn value(&mut self, user: Value, operand: u32, formatter: Value) -> Option<()> {
        let address = user.operand(operand);
        let holds_no_pointer =
            is_local(address) && local_bytes(self.module, base_of(address)) < POINTER_BYTES;
        if (holds_no_pointer || is_timeless(address)) && is_timeless(formatter) {
            return Some(());
        }
        self.value_of_type(user, operand, &formatted_type(formatter)?)
    }

    /// The same, if core both defines the type and formats it.
    fn value_of_type(&mut self, user: Value, operand: u32, ty: &str) -> Option<()> {
        let address = user.operand(operand);
        if is_plain(ty) && (is_local(address) || is_timeless(address)) {
            return Some(());
        }
        if ty == "&str" {
            let is_literal =
                |(offset, store): (i64, Value)| offset >= 8 || is_timeless(store.operand(0));
            return stores_to(address)?
                .into_iter()
                .all(is_literal)
                .then_some(());
        }
        let ty = ty.replace("&mut ", "&");
        let number = ty.trim_start_matches('&');
        self.borrows.push(Borrow {
            user,
            operand,
            references: ty.len() - number.len(),
            bytes: number_bytes(number)?,
        });
        Some(())
    }
}

/// Every store to a local, with its offset. None if it is no local, or is written in another way.
fn stores_to(local: Value) -> Option<Vec<(i64, Value)>> {
    let mut stores: Vec<(i64, Value)> = Vec::new();
    let mut pending: Vec<(i64, Value)> = vec![(0, local.is(Opcode::LLVMAlloca).then_some(local)?)];
    while let Some((offset, address)) = pending.pop() {
        for user in address.users() {
            match user.opcode()? {
                // instcombine has turned every constant offset into one of bytes.
                Opcode::LLVMGetElementPtr if user.operand_count() == 2 => {
                    pending.push((offset + user.operand(1).as_int()?, user));
                }
                Opcode::LLVMStore if user.operand(1) == address => stores.push((offset, user)),
                // A site is refused later if the address goes anywhere but to a panic.
                Opcode::LLVMStore | Opcode::LLVMLoad => {}
                _ if analysis::is_intrinsic(user, "llvm.lifetime.") || super::is_panic(user) => {}
                _ => return None,
            }
        }
    }
    Some(stores)
}

/// A function's Rust path. Linking adds a number to the name of a second private copy.
fn path_of(function: Value) -> String {
    let name = function.name();
    let bare = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_valid = rustc_demangle::try_demangle(&name).is_ok();
    symbols::demangle(if is_valid { &name } else { bare })
}

/// The `T` of `<T as core::fmt::Display>::fmt` and its like, or of a table that ends with one.
fn formatted_type(formatter: Value) -> Option<String> {
    let mut function = formatter.is_global().then_some(formatter)?;
    if formatter.is_variable() {
        let table = formatter.initialiser()?;
        table.for_each_global(&mut |global| function = global);
    }
    let path = path_of(function);
    let (ty, style) = path.strip_prefix('<')?.rsplit_once(" as core::fmt::")?;
    // A copy would have another address.
    (style.ends_with(">::fmt") && !style.starts_with("Pointer")).then(|| ty.to_owned())
}

fn number_bytes(ty: &str) -> Option<u32> {
    Some(match ty {
        "u8" | "i8" | "bool" => 1,
        "u16" | "i16" | "f16" => 2,
        "u32" | "i32" | "f32" | "char" => 4,
        "u64" | "i64" | "f64" | "usize" | "isize" => 8,
        "u128" | "i128" | "f128" => 16,
        _ => return None,
    })
}

/// Whether a type is made of numbers alone, in tuples, arrays and [`PLAIN`] types.
fn is_plain(ty: &str) -> bool {
    ty.split(['<', '>', '(', ')', '[', ']', ',', ';', ' '])
        .all(|word| {
            word.bytes().all(|letter| letter.is_ascii_digit())
                || number_bytes(word).is_some()
                || PLAIN.contains(&word)
        })
}

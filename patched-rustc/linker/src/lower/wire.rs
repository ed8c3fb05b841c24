//! Values cross calls as 32-bit and 64-bit scalars alone.
//!
//! NVPTX's handling of empty structs, odd widths and nested aggregates in parameters is where it
//! crashes or disagrees with itself, and ptxas passes scalars in registers.

use crate::llvm::{Builder, Context, Opcode, Type, Value};

/// A longer array is passed whole, in memory.
const LONGEST_ARRAY: u64 = 64;

fn is_split(ty: Type) -> bool {
    (ty.is_aggregate() || ty.is_vector()) && ty.count() <= LONGEST_ARRAY
}

/// The integer type that holds a scalar's bits, if it does not travel as it is.
fn bits_of(context: &Context, ty: Type) -> Option<Type> {
    ty.int_bits()
        .or(ty.float_bits().filter(|&bits| bits == 16))
        .map(|bits| context.int(bits))
}

/// The scalars that carry a value of type `ty`.
pub fn types(context: &Context, ty: Type) -> Vec<Type> {
    if ty.is_void() {
        return Vec::new();
    }
    if is_split(ty) {
        return (0..ty.count())
            .flat_map(|index| types(context, ty.member(index)))
            .collect();
    }
    match bits_of(context, ty).and_then(Type::int_bits) {
        None => vec![ty],
        Some(..=32) => vec![context.int(32)],
        Some(bits) => vec![context.int(64); bits.div_ceil(64) as usize],
    }
}

pub fn flatten(context: &Context, builder: &Builder<'_>, value: Value) -> Vec<Value> {
    let ty = value.ty();
    if is_split(ty) {
        return (0..ty.count())
            .flat_map(|index| flatten(context, builder, builder.member(value, index)))
            .collect();
    }
    let Some(bits) = bits_of(context, ty) else {
        return vec![value];
    };
    let whole = builder.cast(Opcode::LLVMBitCast, value, bits);
    let piece = |(piece, index): (Type, i64)| {
        builder.resize(
            if index == 0 {
                whole
            } else {
                builder.binary(Opcode::LLVMLShr, whole, bits.constant(index * 64))
            },
            piece,
        )
    };
    types(context, ty).into_iter().zip(0..).map(piece).collect()
}

/// Rebuilds a value of type `ty` from the next scalars.
pub fn unflatten(
    context: &Context,
    builder: &Builder<'_>,
    ty: Type,
    scalars: &mut dyn Iterator<Item = Value>,
) -> Value {
    if is_split(ty) {
        let members: Vec<Value> = (0..ty.count())
            .map(|index| unflatten(context, builder, ty.member(index), scalars))
            .collect();
        return builder.assemble(ty, &members);
    }
    let first = scalars
        .next()
        .expect("there is a scalar for each wire type");
    let Some(bits) = bits_of(context, ty) else {
        return first;
    };
    let rest = scalars.take(types(context, ty).len() - 1).zip(1..);
    let whole = rest.fold(
        builder.resize(first, bits),
        |whole, (piece, index): (Value, i64)| {
            builder.binary(
                Opcode::LLVMOr,
                whole,
                builder.binary(
                    Opcode::LLVMShl,
                    builder.resize(piece, bits),
                    bits.constant(index * 64),
                ),
            )
        },
    );
    builder.cast(Opcode::LLVMBitCast, whole, ty)
}

//! Turns initialisers into the bytes and pointers that an image carries, leaving out runs of zeros.

use std::collections::HashMap;

use gpustd_image::{Pointer, Segment, Statics};

use crate::Error;
use crate::llvm::{Module, Opcode, Value};

/// Fewer zeros than this are cheaper to write than to step over: each segment is a call to the driver.
const GAP_BYTES: u64 = 32 << 10;

/// A position in a global.
#[derive(Clone, Copy)]
pub struct Place {
    pub holder: Value,
    pub offset: u64,
}

pub struct Segments<'m, 'c> {
    module: &'m Module<'c>,
    /// The statics that now lie within another.
    moved: HashMap<Value, Place>,
    addresses: Vec<Value>,
    indices: HashMap<Value, u32>,
    segments: Vec<Segment>,
}

/// The static that is being read, and the one that its bytes go to.
#[derive(Clone, Copy)]
struct Source {
    variable: Value,
    holder: Value,
    align: u32,
}

impl<'m, 'c> Segments<'m, 'c> {
    pub fn new(module: &'m Module<'c>, moved: HashMap<Value, Place>) -> Self {
        Self {
            module,
            moved,
            addresses: Vec::new(),
            indices: HashMap::new(),
            segments: Vec::new(),
        }
    }

    /// Adds the contents of a static, which begins at a multiple of `align`. Those that lie within
    /// one other must come in order.
    pub fn add(&mut self, variable: Value, align: u32) -> Result<(), Error> {
        let Place { holder, offset } = self.place(variable);
        let source = Source {
            variable,
            holder,
            align,
        };
        variable
            .initialiser()
            .map_or(Ok(()), |contents| self.constant(source, contents, offset))
    }

    /// The segments, and the table of addresses that they refer to.
    pub fn finish(self) -> (Statics, Vec<Value>) {
        let statics = Statics {
            address_count: self.addresses.len() as u32,
            segments: self.segments,
        };
        (statics, self.addresses)
    }

    fn place(&self, global: Value) -> Place {
        self.moved.get(&global).copied().unwrap_or(Place {
            holder: global,
            offset: 0,
        })
    }

    fn index(&mut self, global: Value) -> u32 {
        *self.indices.entry(global).or_insert_with(|| {
            self.addresses.push(global);
            self.addresses.len() as u32 - 1
        })
    }

    fn constant(&mut self, source: Source, constant: Value, offset: u64) -> Result<(), Error> {
        let (layout, ty) = (self.module.layout(), constant.ty());
        let unknown = || Error::unsupported(source.variable, format!("a constant `{}`", ty.text()));
        if constant.is_blank() {
            return Ok(());
        }
        if let Some(bytes) = constant.as_bytes() {
            const STEP: usize = 4096;
            for (chunk, at) in bytes.chunks(STEP).zip((offset..).step_by(STEP)) {
                if chunk.iter().any(|&byte| byte != 0) {
                    self.write(source, at, chunk);
                }
            }
        } else if let Some((target, addend)) = constant.as_address(layout) {
            let place = self.place(target);
            let word = place.offset.wrapping_add_signed(addend);
            let offset = self.write(source, offset, &word.to_le_bytes());
            let target = self.index(place.holder);
            let segment = self.segments.last_mut().expect("it was just written to");
            segment.pointers.push(Pointer { offset, target });
        } else if ty.is_aggregate() || ty.is_vector() && layout.bits(ty.member(0)) % 8 == 0 {
            for index in 0..ty.count() as u32 {
                let member = constant.element(index).ok_or_else(unknown)?;
                let within = layout.offset(ty, index.into()) as u64;
                self.constant(source, member, offset + within)?;
            }
        } else {
            let bytes = self.scalar(constant).ok_or_else(unknown)?;
            self.write(source, offset, &bytes);
        }
        Ok(())
    }

    /// The bytes of a number, or of a pointer that is only a number.
    fn scalar(&self, constant: Value) -> Option<Vec<u8>> {
        let (context, ty) = (self.module.context, constant.ty());
        let bits = self.module.layout().bits(ty) as u32;
        let whole = context.int(bits.next_multiple_of(8));
        // Given constants, a builder only folds them.
        let builder = self.module.builder();
        let number = if constant.is_expression() {
            (constant.expression_opcode() == Opcode::LLVMIntToPtr).then(|| constant.operand(0))?
        } else if ty.float_bits().is_some() {
            builder.cast(Opcode::LLVMBitCast, constant, whole)
        } else {
            constant
        };
        if number.is_expression() || number.ty().int_bits()? > whole.int_bits()? {
            return None;
        }
        let number = builder.cast(Opcode::LLVMZExt, number, whole);
        let byte = |shift: u32| {
            let shifted = builder.binary(Opcode::LLVMLShr, number, whole.constant(shift.into()));
            let low = builder.cast(Opcode::LLVMTrunc, shifted, context.int(8));
            Some(low.as_int()? as u8)
        };
        (0..bits).step_by(8).map(byte).collect()
    }

    /// Adds bytes to the last segment, or to a new one, and returns their offset in it.
    fn write(&mut self, source: Source, offset: u64, bytes: &[u8]) -> u64 {
        let holder = self.index(source.holder);
        let continues = |last: &Segment| {
            last.holder == holder && offset < last.offset + last.bytes.len() as u64 + GAP_BYTES
        };
        if !self.segments.last().is_some_and(continues) {
            self.segments.push(Segment {
                holder,
                align: source.align,
                offset,
                bytes: Vec::new(),
                pointers: Vec::new(),
            });
        }
        let segment = self.segments.last_mut().expect("there is one by now");
        let within = offset - segment.offset;
        segment.bytes.resize(within as usize, 0);
        segment.bytes.extend(bytes);
        within
    }
}

//! Where in the source an instruction comes from.

use std::ffi::{c_char, c_uint};
use std::path::Path;
use std::ptr;

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::{
    LLVMBool, LLVMContextRef, LLVMDIBuilderRef, LLVMMetadataRef, LLVMValueRef,
};

use super::{Context, Module, Value, bytes};

/// The operands of a scope's node.
const OUTER_SCOPE: u32 = 1;
const NAME: u32 = 2;
const SYMBOL: u32 = 3;
const TYPE: u32 = 4;
const UNIT: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location(LLVMMetadataRef);

/// A function as its source has it, whether or not it was inlined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subprogram(LLVMContextRef, LLVMValueRef);

/// What debug information has in place of an object file.
#[derive(Clone, Copy)]
pub struct Unit(LLVMMetadataRef);

impl Value {
    pub fn location(self) -> Option<Location> {
        Location::new(unsafe { LLVMInstructionGetDebugLoc(self.0) })
    }

    /// Puts an instruction on this line of the function that it lies in.
    pub fn set_line(self, context: &Context, line: u32) {
        unsafe {
            let scope: LLVMMetadataRef = LLVMGetSubprogram(self.function().0);
            if !scope.is_null() {
                let location: LLVMMetadataRef =
                    LLVMDIBuilderCreateDebugLocation(context.raw, line, 0, scope, ptr::null_mut());
                LLVMInstructionSetDebugLoc(self.0, location);
            }
        }
    }
}

impl Module<'_> {
    /// Gives a function that has no source the look of one into which `location`'s was inlined, and puts
    /// `instruction` there.
    pub fn adopt_location(&self, instruction: Value, location: Location) {
        let chain: Vec<Location> = location.outwards().collect();
        let model: Subprogram = chain[chain.len() - 1].subprogram(self.context);
        let (function, start): (Value, Location) = (instruction.function(), model.start());
        unsafe {
            let operand = |index: u32| LLVMValueAsMetadata(LLVMGetOperand(model.1, index));
            let file: LLVMMetadataRef = LLVMDIScopeGetFile(LLVMValueAsMetadata(model.1));
            let (builder, line) = (LLVMCreateDIBuilder(self.raw), start.line());
            let (name, ty) = (c"outlined".as_ptr(), operand(TYPE));
            let scope: LLVMMetadataRef = LLVMDIBuilderCreateFunction(
                builder, file, name, 8, name, 0, file, line, ty, 1, 1, line, 0, 1,
            );
            LLVMDIBuilderFinalizeSubprogram(builder, scope);
            LLVMDisposeDIBuilder(builder);
            let own = Subprogram(model.0, LLVMMetadataAsValue(model.0, scope));
            LLVMReplaceMDNodeOperandWith(own.1, UNIT, operand(UNIT));
            LLVMSetSubprogram(function.0, scope);
            for other in function.instructions() {
                LLVMInstructionSetDebugLoc(other.0, own.start().0);
            }
            let inline = |at: LLVMMetadataRef, link: &Location| {
                let scope: LLVMMetadataRef = LLVMDILocationGetScope(link.0);
                LLVMDIBuilderCreateDebugLocation(model.0, link.line(), link.column(), scope, at)
            };
            LLVMInstructionSetDebugLoc(
                instruction.0,
                chain.iter().rev().fold(own.start().0, inline),
            );
        }
    }
}

impl Location {
    fn new(raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    /// The call that its function was inlined into.
    pub fn inlined_at(self) -> Option<Self> {
        Self::new(unsafe { LLVMDILocationGetInlinedAt(self.0) })
    }

    /// This one, and each call that it was inlined into.
    pub fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |location| location.inlined_at())
    }

    pub fn line(self) -> u32 {
        unsafe { LLVMDILocationGetLine(self.0) }
    }

    pub fn column(self) -> u32 {
        unsafe { LLVMDILocationGetColumn(self.0) }
    }

    pub fn path(self) -> String {
        let file: LLVMMetadataRef = unsafe { LLVMDIScopeGetFile(LLVMDILocationGetScope(self.0)) };
        let part = |get: unsafe extern "C" fn(LLVMMetadataRef, *mut c_uint) -> *const c_char| {
            let mut length: c_uint = 0;
            unsafe { text(get(file, &mut length), length) }
        };
        let (folder, name) = (part(LLVMDIFileGetDirectory), part(LLVMDIFileGetFilename));
        Path::new(&folder).join(name).display().to_string()
    }

    pub fn subprogram(self, context: &Context) -> Subprogram {
        unsafe {
            let mut scope: LLVMMetadataRef = LLVMDILocationGetScope(self.0);
            loop {
                let node: LLVMValueRef = LLVMMetadataAsValue(context.raw, scope);
                if let LLVMMetadataKind::LLVMDISubprogramMetadataKind = LLVMGetMetadataKind(scope) {
                    return Subprogram(context.raw, node);
                }
                scope = LLVMValueAsMetadata(LLVMGetOperand(node, OUTER_SCOPE));
            }
        }
    }
}

impl Subprogram {
    /// Its path from its crate, as a backtrace shows it.
    pub fn full_name(self) -> String {
        let string = |operand: u32| unsafe {
            let (value, mut length) = (LLVMGetOperand(self.1, operand), 0);
            (!value.is_null()).then(|| text(LLVMGetMDString(value, &mut length), length))
        };
        let symbol: String = string(SYMBOL).or_else(|| string(NAME)).unwrap_or_default();
        format!("{:#}", rustc_demangle::demangle(&symbol))
    }

    /// Its first line.
    pub fn start(self) -> Location {
        unsafe {
            let scope: LLVMMetadataRef = LLVMValueAsMetadata(self.1);
            let line: u32 = LLVMDISubprogramGetLine(scope);
            Location(LLVMDIBuilderCreateDebugLocation(
                self.0,
                line,
                0,
                scope,
                ptr::null_mut(),
            ))
        }
    }

    /// It loses its symbol too, which gdb would show in place of the name.
    pub fn set_name(self, name: &str) {
        unsafe {
            let name: LLVMMetadataRef =
                LLVMMDStringInContext2(self.0, name.as_ptr().cast(), name.len());
            LLVMReplaceMDNodeOperandWith(self.1, NAME, name);
            LLVMReplaceMDNodeOperandWith(self.1, SYMBOL, ptr::null_mut());
        }
    }

    pub fn move_to(self, unit: Unit) {
        unsafe { LLVMReplaceMDNodeOperandWith(self.1, UNIT, unit.0) };
    }
}

impl Module<'_> {
    /// A unit of line tables that lists all its functions. An ordinary one lists only those with inlined calls.
    pub fn add_listing_unit(&self) -> Unit {
        let (name, none) = (c"gpustd", c"".as_ptr());
        unsafe {
            let builder: LLVMDIBuilderRef = LLVMCreateDIBuilder(self.raw);
            let file = LLVMDIBuilderCreateFile(builder, name.as_ptr(), name.count_bytes(), none, 0);
            let (language, kind) = (
                LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageRust,
                LLVMDWARFEmissionKind::LLVMDWARFEmissionKindLineTablesOnly,
            );
            let for_profiling: LLVMBool = 1;
            #[rustfmt::skip]
            let unit: LLVMMetadataRef = LLVMDIBuilderCreateCompileUnit(
                builder, language, file, none, 0, 0, none, 0, 0, none, 0, kind, 0, 0, for_profiling, none, 0, none, 0,
            );
            LLVMDIBuilderFinalize(builder);
            LLVMDisposeDIBuilder(builder);
            Unit(unit)
        }
    }
}

unsafe fn text(start: *const c_char, length: c_uint) -> String {
    String::from_utf8_lossy(unsafe { bytes(start, length as usize) }).into_owned()
}

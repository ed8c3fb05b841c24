//! Moves locals to a stack in global memory.
//!
//! A lane's own stack memory cannot be seen by other lanes and takes no atomics, and the runtime may
//! move it aside during any call. So a local stays there only if it is small, and `escapes` can follow
//! its address. That is much faster, since a warp's 32 copies of it share a cache line.

use std::collections::HashMap;

use gpustd_hostcall_protocol::abi::{MAX_STACK_BYTES, RED_ZONE_BYTES, TEAM_BYTES};

use super::align_up;
use super::escapes::{Escapes, Reach};
use super::frame_layout::{self, Slot};
use super::prologue::{self, WhenFull};
use crate::llvm::{Block, Module, Opcode, Value};
use crate::{Error, analysis, symbols};

/// The alignment of every frame.
const FRAME_ALIGN: u64 = 16;

/// The most private locals of a function that is no kernel.
pub const PRIVATE_BYTES: u64 = 160;

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    let when_full = WhenFull::of(module)?;
    let mut frames: HashMap<Value, u64> = HashMap::new();
    // First for all functions, since placing a frame changes what becomes of addresses.
    let mut escapes = Escapes::default();
    let find = |function: Value| (function, shared_slots(module, function, &mut escapes));
    let moving: Vec<(Value, Vec<Slot>)> = module.definitions().into_iter().map(find).collect();
    for (function, slots) in moving {
        if !slots.is_empty() {
            frames.insert(function, place(module, function, &slots, when_full));
        }
    }
    let mut depths: HashMap<Value, u64> = HashMap::new();
    for function in module
        .definitions()
        .into_iter()
        .filter(|&function| symbols::is_runtime(function))
    {
        if red_zone_use(function, &frames, &mut depths) > RED_ZONE_BYTES.into() {
            return Err(Error::Internal(format!(
                "{} may overrun the red zone",
                symbols::describe(function)
            )));
        }
    }
    Ok(())
}

/// Gives each parameter that is passed by value a local copy, which is what the attribute means.
pub fn copy_by_value_parameters(module: &Module<'_>, function: Value) {
    let builder = module.builder();
    for (index, parameter) in function.parameters().into_iter().enumerate() {
        if let Some(ty) = function.by_value(index) {
            let align = function.parameter_alignment(index);
            let copy = builder
                .at_start(function)
                .alloca(ty)
                .set_alignment(align.max(module.layout().align(ty)));
            parameter.replace_uses(copy);
            builder.copy(copy, parameter, module.layout().size(ty), align);
            function.remove_from_parameter(index, "byval");
        }
    }
}

/// The locals that must move.
fn shared_slots(module: &Module<'_>, function: Value, escapes: &mut Escapes) -> Vec<Slot> {
    // The arithmetic routines pass addresses only to each other, and never reach a depth check.
    if symbols::is_builtin(function) {
        return Vec::new();
    }
    // Private memory is quicker, but comes out of the small hardware stack.
    let mut private_bytes: u64 = if function.tag(symbols::KERNEL_BODY).is_some() {
        1024
    } else {
        PRIVATE_BYTES
    };
    let mut slots: Vec<Slot> = Vec::new();
    for local in function
        .instructions()
        .into_iter()
        .filter(|instruction| instruction.is(Opcode::LLVMAlloca))
    {
        let size = module
            .layout()
            .size(local.allocated_type())
            .saturating_mul(local.operand(0).as_int().unwrap_or(1) as u64);
        let align = u64::from(local.alignment());
        if size <= private_bytes
            && align <= FRAME_ALIGN
            && local.block() == function.entry()
            && escapes.reach(local)
                <= if size < TEAM_BYTES {
                    Reach::Team
                } else {
                    Reach::Lane
                }
        {
            private_bytes -= size;
        } else {
            slots.push(Slot { local, size, align });
        }
    }
    slots
}

/// Returns the size of the frame.
fn place(module: &Module<'_>, function: Value, slots: &[Slot], when_full: WhenFull) -> u64 {
    let builder = module.builder();
    let (offsets, extent) = frame_layout::assign(function, slots);
    let align = slots
        .iter()
        .map(|slot| slot.align)
        .fold(FRAME_ALIGN, u64::max);
    // A frame that can never fit must still make the count go negative without wrapping.
    let bytes = extent
        .saturating_add(align - FRAME_ALIGN)
        .min(MAX_STACK_BYTES + 16)
        .next_multiple_of(FRAME_ALIGN);

    let body: Block = builder.prologue(function);
    let mut frame: Value = prologue::take(module, &builder, body, bytes, when_full);
    if align > FRAME_ALIGN {
        frame = align_up(module, &builder, frame, align);
    }
    for (slot, offset) in slots.iter().zip(offsets) {
        for marker in slot
            .local
            .users()
            .into_iter()
            .filter(|&user| analysis::is_intrinsic(user, "llvm.lifetime."))
        {
            marker.erase();
        }
        slot.local.replace(builder.offset(frame, offset as i64));
    }
    builder.jump(body);
    bytes
}

/// The data stack that a call into the runtime may use, unchecked.
fn red_zone_use(
    function: Value,
    frames: &HashMap<Value, u64>,
    depths: &mut HashMap<Value, u64>,
) -> u64 {
    if let Some(&depth) = depths.get(&function) {
        return depth;
    }
    // The only cycles are through the abort that replaces a panic, which has no frame.
    depths.insert(function, 0);
    let callees = analysis::calls_in(function)
        .into_iter()
        .filter_map(analysis::defined_callee)
        .filter(|&callee| symbols::is_runtime(callee));
    let depth = frames.get(&function).unwrap_or(&0)
        + callees
            .map(|callee| red_zone_use(callee, frames, depths))
            .max()
            .unwrap_or(0);
    depths.insert(function, depth);
    depth
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    fn lowered(code: &str) -> String {
        let source = format!(
            "define void @__gpustd_stack_overflow() {{ ret void }}
             define {{ ptr, i32 }} @__gpustd_grow_stack(i32, i32) {{ unreachable }}
             declare void @__gpustd_enter_pool()
             declare void @sink(ptr captures(none))
             declare ptr @__gpustd_memmove(ptr, ptr, i64)
             define void @adds(ptr %p) {{ %q = getelementptr i8, ptr %p, i64 1 store i8 1, ptr %q ret void }}
             define void @relays(ptr %p, ptr %q) {{ call void @adds(ptr %p) call void @sink(ptr %q) ret void }}
             define ptr @returns(ptr %p) {{ ret ptr %p }}
             define void @counts(ptr %p) {{ atomicrmw add ptr %p, i32 1 monotonic ret void }}
             define void @recurses(ptr %p) {{ call void @recurses(ptr %p) ret void }}
             define void @f(i64 %i) {{ {code} ret void }}"
        );
        body(&after(&source, |module| super::run(module).unwrap()), "f").to_owned()
    }

    #[test]
    fn a_local_stays_private_only_if_its_address_goes_nowhere() {
        let private = lowered(
            "%a = alloca [4 x i32] %p = getelementptr i32, ptr %a, i64 %i store i32 1, ptr %p",
        );
        assert!(private.contains("alloca") && !private.contains("@__gpustd_frame"));
        for code in [
            "call void @sink(ptr %a)",
            "atomicrmw add ptr %a, i32 1 monotonic",
            "store atomic i32 1, ptr %a release, align 4",
        ] {
            let moved = lowered(&format!("%a = alloca i32 {code}"));
            assert!(
                !moved.contains("alloca") && moved.contains("@__gpustd_frame(i32 16)"),
                "{code}"
            );
            assert!(moved.contains("@__gpustd_stack_overflow"));
        }
    }

    #[test]
    fn an_address_is_followed_through_calls_and_choices() {
        let choice = "%c = icmp eq i64 %i, 0 %p = select i1 %c, ptr %a, ptr null";
        for (code, is_private) in [
            ("call void @relays(ptr %a, ptr null)", true),
            ("call void @relays(ptr null, ptr %a)", false),
            ("call void @relays(ptr %a, ptr %a)", false),
            ("call ptr @returns(ptr %a)", false),
            ("call void @counts(ptr %a)", false),
            ("call void @recurses(ptr %a)", false),
            ("call void %a()", false),
            ("ptrtoint ptr %a to i64", false),
            ("call ptr @__gpustd_memmove(ptr %a, ptr null, i64 %i)", true),
            (&format!("{choice} call void @adds(ptr %p)"), true),
            (&format!("{choice} call void @counts(ptr %p)"), false),
        ] {
            let text = lowered(&format!("%a = alloca [16 x i8] {code}"));
            assert_eq!(text.contains("alloca"), is_private, "{code}");
        }
        let long = "%a = alloca [160 x i8] call ptr @__gpustd_memmove(ptr %a, ptr null, i64 %i)";
        assert!(!lowered(long).contains("alloca"));
    }

    #[test]
    fn a_function_that_may_move_the_hardware_stack_gets_no_private_address() {
        let source = "@table = constant ptr @checked
             define void @__gpustd_stack_overflow() { ret void }
             define void @__gpustd_call_deeper(ptr %t, ptr %f) { ret void }
             define void @checked(ptr %p, ptr %f) { call void %f() store i8 1, ptr %p ret void }
             define void @f() { %a = alloca i8 call void @checked(ptr %a, ptr null) ret void }";
        let text = after(source, |module| {
            super::super::call_depth::run(module).unwrap();
            super::run(module).unwrap();
        });
        assert!(!body(&text, "f").contains("alloca"));
    }

    #[test]
    fn a_full_stack_grows_only_in_a_program_with_a_pool_of_lanes() {
        let plain = "%a = alloca i32 call void @sink(ptr %a)";
        assert!(!lowered(plain).contains("@__gpustd_grow_stack"));
        let pooled = lowered(&format!("{plain} call void @__gpustd_enter_pool()"));
        assert!(pooled.contains("@__gpustd_grow_stack(i32 %") && !pooled.contains("overflow"));
    }

    #[test]
    fn locals_share_room_only_if_never_live_together() {
        let (start, end) = (
            "call void @llvm.lifetime.start.p0",
            "call void @llvm.lifetime.end.p0",
        );
        let locals = "%a = alloca [64 x i8] %b = alloca [64 x i8]";
        let (first, second) = (
            format!("{start}(ptr %a) call void @sink(ptr %a)"),
            format!("{start}(ptr %b) call void @sink(ptr %b)"),
        );
        assert!(
            lowered(&format!("{locals} {first} {end}(ptr %a) {second}")).contains("frame(i32 64)")
        );
        assert!(
            lowered(&format!("{locals} {first} {second} {end}(ptr %a)")).contains("frame(i32 128)")
        );
        let looped = format!(
            "{locals} br label %top top: {first} {end}(ptr %a) {second} br i1 undef, label %top, label %out out:"
        );
        assert!(lowered(&looped).contains("frame(i32 128)"));
    }
}

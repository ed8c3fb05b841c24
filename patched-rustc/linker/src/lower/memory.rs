//! Copies, fills and comparisons go to the runtime's wide routines. NVPTX would emit a byte loop.

use crate::llvm::{Module, Value};
use crate::{Error, analysis, symbols};

/// NVPTX unrolls a copy of constant size below this, in units of its alignment.
const UNROLLED_BYTES: i64 = 128;
/// More accesses than this are slower, and much longer, than a call.
const UNROLLED_ACCESSES: i64 = 16;

/// The routines that use no other lane, and so may be given a lane's private memory.
pub const ALONE: [&str; 3] = [
    "__gpustd_memmove_alone",
    "__gpustd_memset_alone",
    "__gpustd_memcmp",
];

/// The routines that the rest of a warp, or a grid, may help with.
pub const HELPED: [&str; 2] = ["__gpustd_memmove", "__gpustd_memset"];

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    for (name, routine) in [
        ("memcpy", "memmove"),
        ("memmove", "memmove"),
        ("memset", "memset"),
        ("memcmp", "memcmp"),
        ("bcmp", "memcmp"),
    ] {
        if let Some(function) = module.function(name) {
            function.replace_uses(symbols::runtime(
                module,
                &format!("{}{routine}", symbols::PREFIX),
            )?);
        }
    }
    for intrinsic in module
        .functions()
        .into_iter()
        .filter(|function| function.is_intrinsic())
    {
        let routine = match intrinsic.name().split('.').nth(1) {
            Some("memcpy" | "memmove") => "memmove",
            Some("memset") => "memset",
            _ => continue,
        };
        for call in analysis::callers(intrinsic)
            .into_iter()
            .filter(|&call| !is_short(call, routine == "memmove"))
        {
            replace(module, call, routine)?;
        }
    }
    Ok(())
}

/// Whether a copy or a fill is left for NVPTX to unroll.
pub fn is_short(call: Value, has_source: bool) -> bool {
    let align = call.parameter_alignment(0).min(if has_source {
        call.parameter_alignment(1)
    } else {
        16
    });
    call.operand(2).as_int().is_some_and(|bytes| {
        (0..UNROLLED_BYTES).contains(&bytes) && bytes / i64::from(align) <= UNROLLED_ACCESSES
    })
}

fn replace(module: &Module<'_>, call: Value, routine: &str) -> Result<(), Error> {
    // A lane has no helpers, and neither kind of function should need a context for a copy.
    let alone =
        call.function().tag(symbols::KERNEL_BODY).is_some() || symbols::is_builtin(call.function());
    let routine = symbols::runtime(
        module,
        &format!(
            "{}{routine}{}",
            symbols::PREFIX,
            if alone { "_alone" } else { "" }
        ),
    )?;
    let builder = module.builder();
    builder.before(call);
    let arguments: Vec<Value> =
        std::iter::zip(call.arguments(), routine.content_type().parameters())
            .map(|(argument, to)| {
                if to.is_pointer() {
                    argument
                } else {
                    builder.resize(argument, to)
                }
            })
            .collect();
    builder.call(routine, &arguments).add("nounwind");
    call.erase();
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body, ptx_after};

    #[test]
    fn only_short_aligned_copies_stay_inline() {
        let text = after(
            "define ptr @__gpustd_memmove(ptr %d, ptr %s, i64 %n) { ret ptr %d }
             define void @f(ptr %d, ptr %s, i64 %n) {
               call void @llvm.memcpy.p0.p0.i64(ptr align 8 %d, ptr align 8 %s, i64 64, i1 false)
               call void @llvm.memcpy.p0.p0.i64(ptr align 8 %d, ptr align 1 %s, i64 64, i1 false)
               call void @llvm.memcpy.p0.p0.i64(ptr align 8 %d, ptr align 8 %s, i64 %n, i1 false)
               ret void
             }",
            |module| super::run(module).unwrap(),
        );
        assert_eq!(body(&text, "f").matches("@llvm.memcpy").count(), 1);
        assert_eq!(body(&text, "f").matches("@__gpustd_memmove").count(), 2);
    }

    #[test]
    fn no_aligned_copy_or_fill_goes_byte_by_byte() {
        for bytes in (8..=2 * super::UNROLLED_BYTES).step_by(8) {
            let source = format!(
                "define ptr @__gpustd_memmove(ptr %d, ptr %s, i64 %n) {{ ret ptr %d }}
                 define ptr @__gpustd_memset(ptr %d, i32 %v, i64 %n) {{ ret ptr %d }}
                 define void @f(ptr %d, ptr %s, ptr %t) {{
                   call void @llvm.memcpy.p0.p0.i64(ptr align 8 %d, ptr align 8 %s, i64 {bytes}, i1 false)
                   call void @llvm.memmove.p0.p0.i64(ptr align 8 %s, ptr align 8 %t, i64 {bytes}, i1 false)
                   call void @llvm.memset.p0.i64(ptr align 8 %t, i8 1, i64 {bytes}, i1 false)
                   ret void
                 }}"
            );
            let ptx = ptx_after(&source, |module| super::run(module).unwrap());
            assert!(!ptx.contains("st.b8"), "{ptx}");
        }
    }
}

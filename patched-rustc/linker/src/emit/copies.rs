//! Makes a short copy start all its loads at once.
//!
//! NVPTX unrolls `memcpy` as pairs of a load and a store. ptxas cannot tell that they do not overlap, so
//! each load waits for the one before. `memmove` is unrolled with its loads first.

use crate::analysis;
use crate::llvm::Module;
use crate::lower::memory;

pub fn run(module: &Module<'_>) {
    for copy in module.functions() {
        if let Some(types) = copy.name().strip_prefix("llvm.memcpy.p") {
            let moving = module.declare(&format!("llvm.memmove.p{types}"), copy.content_type());
            analysis::callers(copy)
                .into_iter()
                .filter(|&call| memory::is_short(call, true))
                .for_each(|call| call.replace_operand(copy, moving));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::ptx_after;

    #[test]
    fn a_copy_makes_all_its_loads_before_it_stores() {
        let source = "define void @f(ptr %d, ptr %s) {
              call void @llvm.memcpy.p0.p0.i64(ptr align 8 %d, ptr align 8 %s, i64 96, i1 false)
              ret void
            }";
        let ptx = ptx_after(source, super::run);
        assert!(
            ptx.rfind("ld.b64").unwrap() < ptx.find("st.b64").unwrap(),
            "{ptx}"
        );
    }
}

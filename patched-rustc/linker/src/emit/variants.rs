//! Answers a program's questions about the architecture, once for each answer that a GPU can give.
//!
//! A question is the inline assembly `gpustd.has CODE, RESULT`, with a target's code. Unlike a call's argument, that
//! text stays a constant whatever LLVM does.

use std::collections::BTreeSet;

use gpustd_image::Target;

use crate::analysis;
use crate::llvm::{Machine, Module, Value};

/// Removes the other architectures' code, and joins what it kept apart.
const PRUNE: &str = "function(sroa,sccp,simplifycfg,early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,simplifycfg,adce),globaldce";

fn questions(module: &Module<'_>) -> Vec<(Value, Target)> {
    let question = |call: Value| {
        let text: String = call.callee().assembly()?;
        let (code, _) = text.strip_prefix("gpustd.has ")?.split_once(',')?;
        Some((call, Target::from_code(code.parse().ok()?)))
    };
    let calls = module
        .definitions()
        .into_iter()
        .flat_map(analysis::calls_in);
    calls.filter_map(question).collect()
}

/// The targets whose code differs from that of `floor`.
pub fn targets(module: &Module<'_>, floor: Target) -> BTreeSet<Target> {
    let asked = questions(module).into_iter().map(|(_, target)| target);
    let is_open = |target: &Target| !floor.implies(*target) && floor.runs_on(target.arch);
    asked.filter(is_open).collect()
}

/// Leaves the code of `target`, or of the cpu device.
pub fn choose(module: &Module<'_>, machine: &Machine, target: Option<Target>) {
    let questions: Vec<(Value, Target)> = questions(module);
    for &(call, asked) in &questions {
        let has: bool = target.is_some_and(|target| target.implies(asked));
        call.replace(call.ty().constant(has.into()));
    }
    if !questions.is_empty() {
        module.run(PRUNE, Some(machine), None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::after;

    const SOURCE: &str = r#"define i32 @f() {
        %ampere = call i32 asm "gpustd.has 160, $0", "=r"()
        %hopper = call i32 asm "gpustd.has 181, $0", "=r"()
        %twice = shl i32 %hopper, 1
        %both = or i32 %ampere, %twice
        ret i32 %both
    }"#;

    #[test]
    fn each_target_has_what_it_implies() {
        for (target, answers) in [
            ("", 0),
            ("sm_75", 0),
            ("sm_90", 1),
            ("sm_90a", 3),
            ("sm_120", 1),
        ] {
            let choose = |module: &Module<'_>| choose(module, &Machine::gpu(), target.parse().ok());
            assert!(
                after(SOURCE, choose).contains(&format!("ret i32 {answers}")),
                "{target}"
            );
        }
    }

    #[test]
    fn a_floor_leaves_only_the_questions_that_it_does_not_settle() {
        after(SOURCE, |module| {
            let count = |floor: &str| targets(module, floor.parse().unwrap()).len();
            assert_eq!(
                ["sm_70", "sm_86", "sm_90a", "sm_100"].map(count),
                [2, 1, 0, 0]
            );
        });
    }
}

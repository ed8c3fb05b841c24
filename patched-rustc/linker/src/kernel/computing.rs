//! Tells code that only computes from code that needs std.

use std::collections::HashSet;

use crate::llvm::Value;
use crate::{analysis, symbols};

/// Whether a function, and all that it calls, does without std.
pub fn only_computes(function: Value, seen: &mut HashSet<Value>) -> bool {
    let name = function.name();
    if function.is_declaration()
        || symbols::is_builtin(function)
        || ["memcmp", "bcmp"].contains(&name.as_str())
    {
        return ![
            symbols::CONTEXT,
            symbols::RAISE,
            "llvm.threadlocal.address.p0",
        ]
        .contains(&name.as_str());
    }
    !seen.insert(function)
        || analysis::calls_in(function)
            .into_iter()
            .all(|call| computes(call, seen))
}

pub fn computes(call: Value, seen: &mut HashSet<Value>) -> bool {
    !call.is_indirect_call()
        && call
            .direct_callee()
            .is_none_or(|callee| only_computes(callee, seen))
}

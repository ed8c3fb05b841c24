//! Follows a local's address through the functions that it is passed to.
//!
//! A function that checks the depth of the hardware stack may move that stack aside before it runs. It
//! stores its parameters to do so, so this must run after `call_depth`, and then counts them as escaping.

use std::collections::{HashMap, HashSet};

use super::memory;
use crate::llvm::{Opcode, Value};
use crate::{analysis, symbols};

/// Who may come to use an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Only this lane, with plain loads and stores.
    Lane,
    /// Also the rest of the warp, if it is long enough to be copied or filled with their help.
    Team,
    Anyone,
}

#[derive(Default)]
pub struct Escapes {
    parameters: HashMap<Value, Reach>,
}

impl Escapes {
    pub fn reach(&mut self, address: Value) -> Reach {
        let (mut seen, mut pending) = (HashSet::from([address]), vec![address]);
        let mut reach = Reach::Lane;
        while let Some(pointer) = pending.pop() {
            for user in pointer.users() {
                reach = reach.max(match user.opcode() {
                    Some(Opcode::LLVMLoad) if !user.is_atomic() => Reach::Lane,
                    Some(Opcode::LLVMStore) if !user.is_atomic() && user.operand(0) != pointer => {
                        Reach::Lane
                    }
                    Some(Opcode::LLVMICmp) => Reach::Lane,
                    Some(Opcode::LLVMGetElementPtr | Opcode::LLVMPHI | Opcode::LLVMSelect) => {
                        pending.extend(seen.insert(user).then_some(user));
                        Reach::Lane
                    }
                    Some(Opcode::LLVMCall) => self.in_call(user, pointer),
                    _ => Reach::Anyone,
                });
                if reach == Reach::Anyone {
                    return reach;
                }
            }
        }
        reach
    }

    fn in_call(&mut self, call: Value, pointer: Value) -> Reach {
        let is_black_box: bool =
            call.ty().is_void() && call.callee().assembly().is_some_and(|text| text.is_empty());
        if is_black_box
            || analysis::is_intrinsic(call, "llvm.lifetime.")
            || analysis::is_intrinsic(call, "llvm.mem")
        {
            return Reach::Lane;
        }
        let Some(callee) = call.direct_callee() else {
            return Reach::Anyone;
        };
        // A copy or a fill returns its destination.
        let is_returned: bool = call.is_used() && call.ty().is_pointer();
        match callee.name().as_str() {
            name if memory::ALONE.contains(&name) && !is_returned => Reach::Lane,
            name if memory::HELPED.contains(&name) && !is_returned => Reach::Team,
            _ if callee.is_declaration()
                || symbols::is_runtime(callee)
                || call.signature() != callee.content_type()
                || call.arguments().len() != callee.parameters().len() =>
            {
                Reach::Anyone
            }
            _ => std::iter::zip(call.arguments(), callee.parameters())
                .filter(|&(argument, _)| argument == pointer)
                .map(|(_, parameter)| self.of_parameter(parameter))
                .max()
                .unwrap_or(Reach::Anyone),
        }
    }

    fn of_parameter(&mut self, parameter: Value) -> Reach {
        if let Some(&reach) = self.parameters.get(&parameter) {
            return reach;
        }
        // What a cycle of calls finds.
        self.parameters.insert(parameter, Reach::Anyone);
        let reach: Reach = self.reach(parameter);
        self.parameters.insert(parameter, reach);
        reach
    }
}

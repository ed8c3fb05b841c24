//! Follows the stack pointer through the machine code of `__gpustd_call_with_room`.
//!
//! That function makes three calls: it saves the stack, runs the callee from the stack's top, and
//! copies the stack back. PTX cannot promise that the pointer then returns to where it was, and some
//! releases of ptxas have lost it, so the check reads what ptxas made.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use gpustd_image::{Arch, Image};

use crate::call;

const FUNCTION: &str = "__gpustd_call_with_room";

const STACK_POINTER: &str = "R1";
/// Holds a call's first argument, and then its result.
const FIRST: &str = "R4";
const SECOND: &str = "R5";

/// Assembles the part of the image that holds the function, and checks the result.
pub fn check(image: &Image, ptxas: &Path, nvdisasm: &Path, arch: Arch) -> Result<()> {
    let mut parts = image.ptx.iter().zip(&image.manifest.parts);
    let (text, part) = parts
        .find(|(text, _)| text.contains(&format!(" {FUNCTION}(")))
        .with_context(|| format!("the image lacks {FUNCTION}; give one that recurses"))?;
    let folder = tempfile::tempdir()?;
    let (source, object) = (folder.path().join("part.ptx"), folder.path().join("part.o"));
    fs::write(&source, text)?;
    call(
        Command::new(ptxas)
            .args(["-c", "-arch", &arch.to_string()])
            .args(
                part.max_registers
                    .map(|most| format!("--maxrregcount={most}")),
            )
            .arg(&source)
            .arg("-o")
            .arg(&object),
    )?;
    let listing = Command::new(nvdisasm)
        .arg("--print-code")
        .arg(&object)
        .output();
    let listing = listing.with_context(|| format!("cannot run {}", nvdisasm.display()))?;
    let text = String::from_utf8_lossy(&listing.stdout);
    let (_, code) = text
        .split_once(&format!("\n{FUNCTION}:\n"))
        .with_context(|| {
            format!(
                "nvdisasm shows no {FUNCTION}: {}",
                crate::tail(&listing.stderr, 500)
            )
        })?;
    follow(code)
}

/// Which value each register holds. Equal numbers are equal values.
#[derive(Default)]
struct Registers<'a> {
    values: HashMap<&'a str, usize>,
    made: usize,
}

impl<'a> Registers<'a> {
    fn get(&mut self, register: &'a str) -> usize {
        self.made += 1;
        *self.values.entry(register).or_insert(self.made)
    }

    fn set(&mut self, register: &'a str, value: usize) {
        self.values.insert(register, value);
    }

    fn forget(&mut self, register: &str) {
        self.values.remove(register);
    }
}

fn follow(listing: &str) -> Result<()> {
    let mut registers = Registers::default();
    // The stack pointer and the first two arguments of each call so far.
    let mut calls: Vec<[usize; 3]> = Vec::new();
    for line in listing.lines() {
        let Some((instruction, _)) = line
            .split_once("*/")
            .and_then(|(_, rest)| rest.split_once(';'))
        else {
            continue;
        };
        let words: Vec<&str> = instruction
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .map(|word| word.trim_end_matches(".reuse"))
            .collect();
        let opcode = words[0].split('.').next().unwrap_or_default();
        ensure!(
            !opcode.starts_with('@') && opcode != "BRA",
            "the check follows only straight code, and this has `{}`",
            words.join(" ")
        );
        match (opcode, &words[1..]) {
            ("CALL", _) => {
                let call = [STACK_POINTER, FIRST, SECOND].map(|name| registers.get(name));
                calls.push(call);
                for scratch in [0].into_iter().chain(3..16) {
                    registers.forget(&format!("R{scratch}"));
                }
                // The copier returns its first argument.
                if calls.len() == 1 {
                    registers.set(FIRST, call[1]);
                }
            }
            ("RET", _) => break,
            ("LDL" | "STL", _) => ensure!(
                !(1..3).contains(&calls.len()),
                "`{}` uses the frame while it is saved",
                words.join(" ")
            ),
            _ => {}
        }
        match words[..] {
            ["MOV", to, from] | ["IMAD.MOV.U32", to, "RZ", "RZ", from] => {
                let value = registers.get(from);
                registers.set(to, value);
            }
            [_, to, ..] if opcode != "CALL" => registers.forget(to),
            _ => {}
        }
    }
    let [[frame, bottom, top], [running, ..], restoring] = calls[..] else {
        bail!("it makes {} calls, and should make 3", calls.len());
    };
    ensure!(bottom == frame, "it does not save from its own frame on");
    ensure!(
        running == top,
        "the callee does not start at the top of the stack"
    );
    ensure!(restoring[0] == frame, "the stack pointer is not restored");
    ensure!(
        restoring[1..] == [bottom, top],
        "it does not copy back what it saved"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    const GOOD: &str = "IADD3 R1, R1, -0x40, RZ; STL [R1], R2; MOV R30, R14; MOV R4, R1; MOV R5, R30; CALL.ABS R10;
        IMAD.MOV.U32 R22, RZ, RZ, R4; MOV R1, R30; CALL.ABS R16;
        MOV R4, R22.reuse; MOV R5, R30; MOV R1, R22; CALL.ABS R10; LDL R2, [R1]; RET.ABS R20";

    fn follow(code: &str) -> anyhow::Result<()> {
        let lines = code
            .split(';')
            .map(|one| format!("/*00*/ {} ;\n", one.trim()));
        super::follow(&lines.collect::<String>())
    }

    #[test]
    fn each_way_to_lose_the_stack_is_noticed() {
        follow(GOOD).unwrap();
        for (right, wrong, complaint) in [
            (
                "MOV R4, R22.reuse",
                "MOV R22, R1; MOV R4, R22",
                "not restored",
            ),
            ("R22", "R12", "not restored"),
            ("MOV R1, R30;", "", "top of the stack"),
            (
                "CALL.ABS R16",
                "CALL.ABS R16; LDL R30, [R1+0x4]",
                "uses the frame",
            ),
            ("MOV R4, R22.reuse;", "", "copy back"),
        ] {
            let error = follow(&GOOD.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(complaint), "{wrong}: {error}");
        }
    }
}

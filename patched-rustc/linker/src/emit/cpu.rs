//! Compiles a part for the cpu device, and links the parts into a shared object.

use std::path::Path;
use std::process::Command;

use gpustd_hostcall_protocol::abi::{BOOT_SYMBOL, CPU_ENTRY_PREFIX};
use gpustd_image::ADDRESSES_SYMBOL;

use crate::llvm::{KERNEL_CONVENTION, Location, Machine, Module, Opcode, Value};
use crate::lower::imports;
use crate::lower::unsupported::DRIVER_FUNCTIONS;
use crate::{Error, analysis, primitives, symbols};

pub fn compile(module: &Module<'_>) -> Result<Vec<u8>, String> {
    let machine = Machine::host();
    super::variants::choose(module, &Machine::gpu(), None);
    machine.adopt(module);
    module.make_shareable();
    for global in module.globals() {
        // A host thread runs one block at a time, so its thread-locals are that block's shared memory.
        if global.section() == symbols::SHARED_SECTION {
            global.set_section("");
            global.set_thread_local();
        }
        if global.is_variable() && global.is_filled_at_load() {
            global.set_read_only(false);
        }
        if !global.is_declaration()
            && !global.is_local()
            && ![BOOT_SYMBOL, ADDRESSES_SYMBOL].contains(&&*global.name())
        {
            global.hide();
        }
    }
    for entry in module
        .definitions()
        .into_iter()
        .filter(|function| function.convention() == KERNEL_CONVENTION)
    {
        export(module, entry);
    }
    super::inline_primitives(module, &machine, primitives::CPU)?;
    replace_gpu_code(module);
    super::tidy(module, &machine);
    // Backtraces follow these pointers, and so can perf.
    for function in module.definitions() {
        function.set_tag("frame-pointer", "all");
    }
    super::inlined::name_in_full(module);
    pad_inlined_accesses(module);
    machine.emit(module)
}

/// gdb takes a stop at the first instruction of inlined code for a stop just before the call, and hides its frames.
/// So no access that could fault comes first. The linker inlines in unoptimised builds too.
fn pad_inlined_accesses(module: &Module<'_>) {
    let builder = module.builder();
    let functions = module.definitions().into_iter();
    let own = functions.filter(|function| function.tag(symbols::SYSROOT).is_none());
    for instruction in own.flat_map(Value::instructions) {
        let is_access: bool = matches!(
            instruction.opcode(),
            Some(
                Opcode::LLVMLoad
                    | Opcode::LLVMStore
                    | Opcode::LLVMAtomicRMW
                    | Opcode::LLVMAtomicCmpXchg
            )
        );
        if is_access
            && instruction
                .location()
                .and_then(Location::inlined_at)
                .is_some()
        {
            builder
                .before(instruction)
                .assembly(module.context.void(), "nop", "", &[]);
        }
    }
}

/// Wraps an entry in a function that takes pointers to its arguments, as `cuLaunchKernel` does.
fn export(module: &Module<'_>, entry: Value) {
    let (context, builder, name) = (module.context, module.builder(), entry.name());
    entry.set_convention(0);
    entry.set_name(&format!("entry${name}"));
    let export = module.add_function(
        &format!("{CPU_ENTRY_PREFIX}{name}"),
        context.void().function(&[context.pointer()]),
    );
    builder.at_end(export.append_block());
    let arguments = entry
        .content_type()
        .parameters()
        .into_iter()
        .enumerate()
        .map(|(index, ty)| {
            let pointer = builder.load(
                context.pointer(),
                builder.offset(export.parameters()[0], index as i64 * 8),
            );
            // The body makes its own copy of what is passed by value.
            let by_value = entry.by_value(index).is_some();
            entry.remove_from_parameter(index, "byval");
            if by_value {
                pointer
            } else {
                builder.load(ty, pointer).set_alignment(1)
            }
        });
    builder.call(entry, &arguments.collect::<Vec<Value>>());
    builder.ret(None);
}

/// NVVM intrinsics go to their stand-ins. Any others, inline PTX and imports stop the program if reached.
fn replace_gpu_code(module: &Module<'_>) {
    let builder = module.builder();
    for call in module
        .definitions()
        .into_iter()
        .flat_map(analysis::calls_in)
    {
        let (callee, name) = (call.callee(), call.callee().name());
        let is_ptx = callee
            .assembly()
            .is_some_and(|text| !text.is_empty() || !call.ty().is_void());
        if !is_ptx
            && !imports::is_import(callee)
            && !name.starts_with("llvm.nvvm.")
            && !DRIVER_FUNCTIONS.contains(&name.as_str())
        {
            continue;
        }
        builder.before(call);
        if let Some(stand_in) = module.function(&format!("cpu.{name}")) {
            call.replace(builder.call(stand_in, &call.arguments()));
        } else {
            builder.call(
                module.declare(symbols::INLINE_PTX, module.context.void().function(&[])),
                &[],
            );
            call.replace(if call.ty().is_void() {
                call
            } else {
                call.ty().undefined()
            });
        }
    }
}

pub fn link(objects: &[Vec<u8>], toolchain: &Path) -> Result<Vec<u8>, Error> {
    let folder =
        tempfile::tempdir().map_err(Error::io("make a folder in", &std::env::temp_dir()))?;
    let linker = toolchain.join(format!(
        "lib/rustlib/{}-unknown-linux-gnu/bin/rust-lld",
        std::env::consts::ARCH
    ));
    let output = folder.path().join("cpu.so");
    let mut command = Command::new(&linker);
    command
        .args([
            "-flavor",
            "gnu",
            "-shared",
            "-Bsymbolic",
            "-z",
            "noexecstack",
            "--eh-frame-hdr",
            "-o",
        ])
        .arg(&output);
    for (index, object) in objects.iter().enumerate() {
        let path = folder.path().join(format!("{index}.o"));
        std::fs::write(&path, object).map_err(Error::io("write", &path))?;
        command.arg(path);
    }
    let result = command.output().map_err(Error::io("run", &linker))?;
    if !result.status.success() {
        return Err(Error::Internal(
            String::from_utf8_lossy(&result.stderr).into_owned(),
        ));
    }
    std::fs::read(&output).map_err(Error::io("read", &output))
}

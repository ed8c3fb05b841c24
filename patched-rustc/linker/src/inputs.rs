//! Reading rustc's objects and rlibs into one module.

use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;

use crate::llvm::{Context, Machine, Module};
use crate::{Error, Options, lower, primitives, symbols};

/// Crates that every program needs, which rustc does not pass for a `no_std` crate.
const RUNTIME_CRATES: [&str; 2] = [symbols::RUNTIME_CRATE, "gpustd_hostcall_protocol"];

/// Unoptimised Rust is mostly calls to tiny functions and copies through the stack, and both cost
/// far more on a GPU, to assemble and to run, than removing them does.
const TIDY: &str = "function(sroa,simplifycfg),cgscc(inline,function(sroa,early-cse,instsimplify,simplifycfg)),globaldce";

pub fn load<'c>(context: &'c Context, options: &Options) -> Result<Module<'c>, Error> {
    let sysroot = options
        .home
        .join("sysroot/lib/rustlib/nvptx64-nvidia-cuda-std/lib");
    let mut paths: Vec<PathBuf> = options.inputs.clone();
    for name in RUNTIME_CRATES {
        if !paths.iter().any(|path| crate_name(path) == name) {
            paths.push(find_crate(&sysroot, name)?);
        }
    }
    let mut merger = Merger(Vec::new());
    for path in &paths {
        let input = |reason: String| Error::Input {
            path: path.clone(),
            reason,
        };
        let file = std::fs::read(path).map_err(Error::io("read", path))?;
        let (name, from_sysroot) = (
            crate_name(path),
            path.parent()
                .is_some_and(|folder| folder.ends_with("nvptx64-nvidia-cuda-std/lib")),
        );
        for bitcode in bitcode_in(&file).map_err(input)? {
            let module = Module::from_bitcode(context, bitcode).map_err(input)?;
            if module.has_assembly() {
                return Err(Error::Unsupported {
                    place: format!("crate `{name}`"),
                    construct: "`global_asm!`".to_owned(),
                });
            }
            if !options.line_tables {
                module.strip_debug_info();
            }
            if !options.optimised && !from_sysroot {
                module.run(TIDY, None, None);
            }
            for function in module.definitions() {
                function.set_tag(symbols::CRATE, &name);
                if from_sysroot {
                    function.set_tag(symbols::SYSROOT, "");
                }
            }
            if name == symbols::C_LIBRARY && from_sysroot {
                lower::c_calls::make_replaceable(&module);
            }
            merger.push(module, bitcode.len())?;
        }
    }
    let common = Module::from_text(context, primitives::COMMON).map_err(Error::Internal)?;
    Machine::gpu().adopt(&common);
    merger.push(common, usize::MAX / 2)?;
    Ok(merger.0.remove(0).0)
}

/// Each call of LLVM's linker walks all of its destination, so modules are merged in pairs of about
/// equal size, which keeps the work near linear.
struct Merger<'c>(Vec<(Module<'c>, usize)>);

impl<'c> Merger<'c> {
    fn push(&mut self, mut module: Module<'c>, mut size: usize) -> Result<(), Error> {
        while let Some((earlier, earlier_size)) =
            self.0.pop_if(|(_, earlier_size)| *earlier_size / 4 <= size)
        {
            earlier.absorb(module).map_err(Error::Conflict)?;
            (module, size) = (earlier, earlier_size + size);
        }
        self.0.push((module, size));
        Ok(())
    }
}

/// The crate of `libNAME-HASH.rlib`, `OUTPUT.NAME.HASH-cgu.N.rcgu.o` or `NAME-HASH.UNIT.rcgu.o`.
fn crate_name(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    if let Some(name) = file
        .split_once("-cgu.")
        .and_then(|(start, _)| start.rsplit('.').nth(1))
    {
        return name.to_owned();
    }
    let name = if file.ends_with(".rlib") {
        file.strip_prefix("lib").unwrap_or(&file)
    } else {
        &file
    };
    name.split(['-', '.']).next().unwrap_or_default().to_owned()
}

fn find_crate(folder: &Path, name: &str) -> Result<PathBuf, Error> {
    let entries = folder.read_dir().map_err(Error::io("list", folder))?;
    entries
        .filter_map(|entry| Some(entry.ok()?.path()))
        .find(|path| {
            crate_name(path) == name
                && path
                    .extension()
                    .is_some_and(|extension| extension == "rlib")
        })
        .ok_or_else(|| Error::Installation(name.to_owned()))
}

/// The file itself, or the members of an archive. Other members are metadata, or C objects whose
/// symbols will be reported as undefined if they are used.
fn bitcode_in(file: &[u8]) -> Result<Vec<&[u8]>, String> {
    const MAGIC: &[u8] = b"BC\xc0\xde";
    if file.starts_with(MAGIC) {
        return Ok(vec![file]);
    }
    let archive = ArchiveFile::parse(file).map_err(|_| "it is neither bitcode nor an archive")?;
    let members: Result<Vec<&[u8]>, _> =
        archive.members().map(|member| member?.data(file)).collect();
    Ok(members
        .map_err(|error| error.to_string())?
        .into_iter()
        .filter(|data| data.starts_with(MAGIC))
        .collect())
}

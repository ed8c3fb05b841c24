//! Running ptxas and nvlink, and reading what they say.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpustd_image::{Arch, Release, Target, Usage};

use crate::{Error, scratch_folder};

/// The first to read PTX 8.3.
const OLDEST: (u32, u32) = (12, 3);

/// The tools run in a scratch folder, with the same names each time, which keeps paths out of the code.
const OUTPUT: &str = "out.cubin";

pub struct Tools {
    ptxas: PathBuf,
    nvlink: PathBuf,
    /// All that `ptxas --version` says, which names its build.
    pub version: String,
    pub release: Release,
}

pub struct Linked {
    pub cubin: Vec<u8>,
    log: String,
}

impl Tools {
    pub fn find(ptxas: &Path) -> Result<Self, Error> {
        let ptxas = fs::canonicalize(ptxas).map_err(|error| unusable(ptxas, error))?;
        let nvlink = ptxas.with_file_name("nvlink");
        let (version, release) = identify(&ptxas)?;
        if (release.major, release.minor) < OLDEST {
            let (major, minor) = OLDEST;
            let reason = format!("it is release {release}, and {major}.{minor} or later is needed");
            return Err(unusable(&ptxas, reason));
        }
        let (_, other) = identify(&nvlink)?;
        if other != release {
            let reason = format!("it is release {other}, but the ptxas beside it is {release}");
            return Err(unusable(&nvlink, reason));
        }
        Ok(Self {
            ptxas,
            nvlink,
            version,
            release,
        })
    }

    pub fn require(&self, arch: Arch) -> Result<(), Error> {
        let mut ptxas = Command::new(&self.ptxas);
        let release = self.release;
        run(ptxas.arg(format!("--gpu-name={arch}")).arg("--version"))
            .map(drop)
            .map_err(|_| Error::UnknownArch { release, arch })
    }

    /// One part, as a relocatable object.
    pub fn assemble(
        &self,
        ptx: &str,
        max_registers: Option<u32>,
        arch: Target,
    ) -> Result<Vec<u8>, Error> {
        let mut ptxas = Command::new(&self.ptxas);
        ptxas
            .arg("--compile-only")
            .args(max_registers.map(|most| format!("--maxrregcount={most}")))
            .args(
                ptx.contains("\n\t.file\t")
                    .then_some("--generate-line-info"),
            );
        let inputs = [("part.ptx".to_owned(), ptx.as_bytes())];
        let (object, _) = self.convert("ptxas", ptxas, arch, inputs)?;
        Ok(object)
    }

    pub fn link(&self, objects: &[Vec<u8>], arch: Target) -> Result<Linked, Error> {
        let mut nvlink = Command::new(&self.nvlink);
        nvlink.arg("--verbose");
        let inputs = objects.iter().enumerate();
        let inputs = inputs.map(|(index, object)| (format!("{index}.cubin"), &object[..]));
        let (cubin, log) = self.convert("nvlink", nvlink, arch, inputs)?;
        Ok(Linked { cubin, log })
    }

    /// Runs a tool on named inputs, and returns the file that it made and what it said.
    fn convert<'a>(
        &self,
        tool: &'static str,
        mut command: Command,
        arch: Target,
        inputs: impl IntoIterator<Item = (String, &'a [u8])>,
    ) -> Result<(Vec<u8>, String), Error> {
        let folder = scratch_folder()?;
        command.current_dir(&folder);
        command.args(["-arch", &arch.to_string(), "-o", OUTPUT]);
        for (name, contents) in inputs {
            let path = folder.path().join(&name);
            fs::write(&path, contents).map_err(Error::io("write", &path))?;
            command.arg(name);
        }
        let log = run(&mut command).map_err(|log| Error::Failed {
            tool,
            release: self.release,
            arch,
            log,
        })?;
        let output = folder.path().join(OUTPUT);
        Ok((fs::read(&output).map_err(Error::io("read", &output))?, log))
    }
}

impl Linked {
    /// From the line after the kernel's name: `used 12 registers, used 0 barriers, 64 stack, ...`.
    pub fn usage(&self, kernel: &str) -> Result<Usage, Error> {
        let read = || {
            let (_, rest) = self.log.split_once(&format!(" for '{kernel}':\n"))?;
            let line = rest.lines().next()?;
            let number = |unit| line.split_once(unit)?.0.rsplit(' ').next()?.parse().ok();
            Some(Usage {
                registers: number(" registers")?,
                frame_bytes: number(" stack")?,
            })
        };
        read().ok_or_else(|| Error::NoUsage(kernel.to_owned()))
    }
}

fn unusable(path: &Path, reason: impl ToString) -> Error {
    Error::Tool {
        path: path.to_owned(),
        reason: reason.to_string(),
    }
}

/// What a tool says of its version, and the release in that: `..., release 13.0, V13.0.88`.
fn identify(tool: &Path) -> Result<(String, Release), Error> {
    let text = run(Command::new(tool).arg("--version")).map_err(|log| unusable(tool, log))?;
    let read = || {
        let (number, _) = text.split_once(", release ")?.1.split_once(',')?;
        let (major, minor) = number.split_once('.')?;
        Some(Release {
            major: major.parse().ok()?,
            minor: minor.parse().ok()?,
        })
    };
    let release = read().ok_or_else(|| unusable(tool, "it names no release of CUDA"))?;
    Ok((text, release))
}

/// All that the command says, as the error if it fails.
fn run(command: &mut Command) -> Result<String, String> {
    let done = command.output().map_err(|error| error.to_string())?;
    let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    if done.status.success() {
        Ok(said)
    } else {
        Err(format!("{said}({})", done.status))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernels_usage_is_read_from_its_own_line() {
        let log = "nvlink info    : Function properties for 'blur2':\n\
                   nvlink info    : used 12 registers, used 0 barriers, 64 stack, 0 bytes smem\n\
                   nvlink info    : Function properties for 'blur':\n\
                   nvlink info    : used 84 registers, 8 stack, 0 bytes smem, 536 bytes cmem[0]\n";
        let linked = Linked {
            cubin: Vec::new(),
            log: log.to_owned(),
        };
        let usage = |name| {
            linked
                .usage(name)
                .map(|one| (one.registers, one.frame_bytes))
                .ok()
        };
        assert_eq!(
            ["blur", "blur2", "lur"].map(usage),
            [Some((84, 8)), Some((12, 64)), None]
        );
    }
}

use super::host::{Op, blame_nul, call, path_bytes};
use crate::ffi::{OsStr, OsString};
use crate::os::unix::ffi::OsStrExt;
use crate::path::{Path, PathBuf};
use crate::{env, fmt, io, slice};

const PATH_SEPARATOR: u8 = b':';

pub fn getcwd() -> io::Result<PathBuf> {
    call(Op::CurrentDir, []).path()
}

pub fn chdir(path: &Path) -> io::Result<()> {
    let path = path_bytes(path);
    call(Op::SetCurrentDir, []).with(path).run().map_err(|error| blame_nul(error, path))
}

pub struct SplitPaths<'a>(slice::Split<'a, u8, fn(&u8) -> bool>);

pub fn split_paths(unparsed: &OsStr) -> SplitPaths<'_> {
    SplitPaths(unparsed.as_bytes().split(|&byte| byte == PATH_SEPARATOR))
}

impl Iterator for SplitPaths<'_> {
    type Item = PathBuf;

    fn next(&mut self) -> Option<PathBuf> {
        self.0.next().map(|path| OsStr::from_bytes(path).into())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

#[derive(Debug)]
pub struct JoinPathsError;

pub fn join_paths<I, T>(paths: I) -> Result<OsString, JoinPathsError>
where
    I: Iterator<Item = T>,
    T: AsRef<OsStr>,
{
    let mut joined = OsString::new();
    for (index, path) in paths.enumerate() {
        if path.as_ref().as_bytes().contains(&PATH_SEPARATOR) {
            return Err(JoinPathsError);
        }
        if index > 0 {
            joined.push(OsStr::from_bytes(&[PATH_SEPARATOR]));
        }
        joined.push(path);
    }
    Ok(joined)
}

impl fmt::Display for JoinPathsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "path segment contains separator `{}`", char::from(PATH_SEPARATOR))
    }
}

impl crate::error::Error for JoinPathsError {}

pub fn current_exe() -> io::Result<PathBuf> {
    call(Op::CurrentExe, []).path()
}

pub fn temp_dir() -> PathBuf {
    env::var_os("TMPDIR").unwrap_or_else(|| "/tmp".into()).into()
}

pub fn home_dir() -> Option<PathBuf> {
    match env::var_os("HOME") {
        Some(home) if !home.is_empty() => Some(home.into()),
        _ => call(Op::HomeDir, []).path().ok(),
    }
}

pub fn getpid() -> u32 {
    process_id(false)
}

pub fn getppid() -> u32 {
    process_id(true)
}

fn process_id(parent: bool) -> u32 {
    call(Op::ProcessId, [parent.into()]).value().expect("failed to get a process id") as u32
}

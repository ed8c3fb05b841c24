pub use gpustd_c::errno::{get as errno, set as set_errno};

use crate::io::ErrorKind;
use crate::sys::host::{Errno, Op, call};

#[inline]
pub fn is_interrupted(code: i32) -> bool {
    Errno(code) == Errno::EINTR
}

pub fn decode_error_kind(code: i32) -> ErrorKind {
    match Errno(code) {
        Errno::E2BIG => ErrorKind::ArgumentListTooLong,
        Errno::EADDRINUSE => ErrorKind::AddrInUse,
        Errno::EADDRNOTAVAIL => ErrorKind::AddrNotAvailable,
        Errno::EBUSY => ErrorKind::ResourceBusy,
        Errno::ECONNABORTED => ErrorKind::ConnectionAborted,
        Errno::ECONNREFUSED => ErrorKind::ConnectionRefused,
        Errno::ECONNRESET => ErrorKind::ConnectionReset,
        Errno::EDEADLK => ErrorKind::Deadlock,
        Errno::EDQUOT => ErrorKind::QuotaExceeded,
        Errno::EEXIST => ErrorKind::AlreadyExists,
        Errno::EFBIG => ErrorKind::FileTooLarge,
        Errno::EHOSTUNREACH => ErrorKind::HostUnreachable,
        Errno::EINPROGRESS => ErrorKind::InProgress,
        Errno::EINTR => ErrorKind::Interrupted,
        Errno::EINVAL => ErrorKind::InvalidInput,
        Errno::EISDIR => ErrorKind::IsADirectory,
        Errno::ELOOP => ErrorKind::FilesystemLoop,
        Errno::EMLINK => ErrorKind::TooManyLinks,
        Errno::ENAMETOOLONG => ErrorKind::InvalidFilename,
        Errno::ENETDOWN => ErrorKind::NetworkDown,
        Errno::ENETUNREACH => ErrorKind::NetworkUnreachable,
        Errno::ENOENT => ErrorKind::NotFound,
        Errno::ENOMEM => ErrorKind::OutOfMemory,
        Errno::ENOSPC => ErrorKind::StorageFull,
        Errno::ENOSYS => ErrorKind::Unsupported,
        Errno::ENOTCONN => ErrorKind::NotConnected,
        Errno::ENOTDIR => ErrorKind::NotADirectory,
        Errno::ENOTEMPTY => ErrorKind::DirectoryNotEmpty,
        Errno::EOPNOTSUPP => ErrorKind::Unsupported,
        Errno::EPIPE => ErrorKind::BrokenPipe,
        Errno::EROFS => ErrorKind::ReadOnlyFilesystem,
        Errno::ESPIPE => ErrorKind::NotSeekable,
        Errno::ESTALE => ErrorKind::StaleNetworkFileHandle,
        Errno::ETIMEDOUT => ErrorKind::TimedOut,
        Errno::ETXTBSY => ErrorKind::ExecutableFileBusy,
        Errno::EXDEV => ErrorKind::CrossesDevices,
        Errno::EACCES | Errno::EPERM => ErrorKind::PermissionDenied,
        Errno::EAGAIN => ErrorKind::WouldBlock,
        _ => ErrorKind::Uncategorized,
    }
}

/// The host's text for the code, which keeps a table of messages out of every image.
pub fn error_string(code: i32) -> String {
    let message = call(Op::ErrorMessage, [code as u64]).bytes().unwrap_or_default();
    String::from_utf8(message).unwrap_or_default()
}

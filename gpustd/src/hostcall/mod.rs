//! Calls from the device to handlers that the host program registered.
//!
//! A call's input is its name and then its value. The answer's first byte says how it went. An answer
//! that does not fit the caller's buffer waits on the host for a second call.

#[cfg(all(feature = "gpu", not(target_os = "cuda")))]
pub(crate) mod serve;
mod wire;

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A request that the device makes of the host. The host answers it with the handler that it gave to
/// `host::register`. The request and the reply may each take 16 MiB.
pub trait Hostcall: Serialize + DeserializeOwned + 'static {
    /// Tells this request from the program's others.
    const NAME: &'static str;
    /// The host's answer.
    type Reply: Serialize + DeserializeOwned;

    /// Asks the host, and waits for its answer. On the host, it calls the handler directly.
    fn call(&self) -> Result<Self::Reply, HostcallError> {
        let failed = |reason: String| HostcallError {
            name: Self::NAME,
            reason,
        };
        let answer =
            exchange(&wire::encode(&(Self::NAME, self)).map_err(failed)?).map_err(failed)?;
        match answer.split_first() {
            Some((&wire::REPLY, reply)) => {
                wire::decode(reply).map(|(reply, _)| reply).map_err(failed)
            }
            other => Err(failed(
                String::from_utf8_lossy(other.map_or(&[], |(_, text)| text)).into_owned(),
            )),
        }
    }
}

/// A [`Hostcall`] had no handler, or the handler panicked, or a value could not be sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostcallError {
    name: &'static str,
    reason: String,
}

impl fmt::Display for HostcallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "the hostcall `{}` failed: {}",
            self.name, self.reason
        )
    }
}

impl std::error::Error for HostcallError {}

#[cfg(target_os = "cuda")]
fn exchange(request: &[u8]) -> Result<Vec<u8>, String> {
    use gpustd_libc::protocol::{Errno, INLINE_BYTES, Op};

    let ask = |ticket: u64, input: &[u8], room: usize| -> Result<Vec<u8>, String> {
        let mut answer: Vec<u8> = Vec::with_capacity(room);
        let output = &mut answer.spare_capacity_mut()[..room];
        let bytes = gpustd_libc::hostcall::call(Op::User, [ticket, 0, 0, 0], input, output).map_err(|errno| match errno {
            Errno::ENOSYS => "this program was not launched by a host program with gpustd's `hostcall` feature".to_owned(),
            errno => std::io::Error::from_raw_os_error(errno.0).to_string(),
        })?;
        // SAFETY: the host wrote that many bytes.
        unsafe { answer.set_len(bytes.min(room)) };
        Ok(answer)
    };
    let answer = ask(0, request, INLINE_BYTES.min(1024))?;
    match answer.split_first() {
        Some((&wire::HELD, note)) => {
            let ((ticket, bytes), _) = wire::decode::<(u64, usize)>(note)?;
            ask(ticket, &[], bytes)
        }
        _ => Ok(answer),
    }
}

#[cfg(not(target_os = "cuda"))]
fn exchange(_request: &[u8]) -> Result<Vec<u8>, String> {
    #[cfg(feature = "gpu")]
    return Ok(serve::answer(_request));
    #[cfg(not(feature = "gpu"))]
    Err("handlers need gpustd's `gpu` feature".to_owned())
}

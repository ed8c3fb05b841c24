//! The host's handlers.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use gpustd_hostcall_protocol::Errno;

use super::{Hostcall, wire};
use crate::host::lock;

type Handler = Arc<dyn Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync>;

static HANDLERS: Mutex<BTreeMap<&'static str, Handler>> = Mutex::new(BTreeMap::new());

/// Answers the hostcall `C` from now on, for every device, in place of any earlier handler.
///
/// The handler runs on the server's threads, several calls at once, while the calling kernel waits.
/// So it must not wait for that kernel. If it panics, the caller gets an error.
pub fn register<C: Hostcall>(handler: impl Fn(C) -> C::Reply + Send + Sync + 'static) {
    let erased = move |request: &[u8]| wire::encode(&handler(wire::decode(request)?.0));
    lock(&HANDLERS).insert(C::NAME, Arc::new(erased));
}

pub(super) fn answer(input: &[u8]) -> Vec<u8> {
    let reply = wire::decode::<String>(input).and_then(|(name, request)| {
        let handler = lock(&HANDLERS).get(name.as_str()).cloned();
        let handler =
            handler.ok_or("it has no handler; call `gpustd::host::register` before the launch")?;
        panic::catch_unwind(AssertUnwindSafe(|| handler(request)))
            .map_err(|_| "its handler panicked")?
    });
    match reply {
        Ok(reply) => [&[wire::REPLY], &reply[..]].concat(),
        Err(reason) => [&[wire::FAILED], reason.as_bytes()].concat(),
    }
}

/// Serves `Op::User`. The first argument is the ticket of a held answer, or 0 for a new call.
pub(crate) fn serve(
    [ticket, ..]: [u64; 4],
    input: &[u8],
    output: &mut [u8],
) -> Result<usize, Errno> {
    static HELD: Mutex<BTreeMap<u64, Vec<u8>>> = Mutex::new(BTreeMap::new());
    static NEXT_TICKET: AtomicU64 = AtomicU64::new(1);
    let mut answer = match ticket {
        0 => answer(input),
        _ => lock(&HELD).remove(&ticket).ok_or(Errno::EINVAL)?,
    };
    if ticket == 0 && answer.len() > output.len() {
        let ticket = NEXT_TICKET.fetch_add(1, Relaxed);
        let note = wire::encode(&(wire::HELD, ticket, answer.len())).map_err(|_| Errno::EINVAL)?;
        lock(&HELD).insert(ticket, std::mem::replace(&mut answer, note));
    }
    output
        .get_mut(..answer.len())
        .ok_or(Errno::EINVAL)?
        .copy_from_slice(&answer);
    Ok(answer.len())
}

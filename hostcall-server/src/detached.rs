//! Calls that go on without a port, until their lane collects the result.

use std::sync::Arc;

use crossbeam_channel::{Receiver, TryRecvError};
use gpustd_hostcall_protocol::{Call, Errno, INLINE_BYTES, Op, Reply, Request};

use crate::calls::Calls;
use crate::workers::Workers;

/// Each takes a thread of the host.
const MAX_CALLS: usize = 8192;

/// A call's result, and what it would have left in its port.
type Outcome = (Result<usize, Errno>, Box<[u8; INLINE_BYTES]>);

#[derive(Default)]
pub(crate) struct Detached {
    /// By ticket.
    outcomes: Vec<Option<Receiver<Outcome>>>,
    free_tickets: Vec<u16>,
}

impl Detached {
    /// Starts the call if it can, and returns the code that says whether it did.
    pub fn start(
        &mut self,
        calls: &Arc<Calls>,
        workers: &Workers,
        (op, call, request): (Op, Call, Request),
    ) -> Errno {
        if self.free_tickets.is_empty() && self.outcomes.len() < MAX_CALLS {
            self.free_tickets.push(self.outcomes.len() as u16);
            self.outcomes.push(None);
        }
        let (Some(&ticket), Some(port)) = (self.free_tickets.last(), calls.payload(call)) else {
            return Reply::RETRY;
        };
        // SAFETY: the port is mapped, and the host's until the reply.
        let mut payload: Box<[u8; INLINE_BYTES]> = Box::new(unsafe { port.read() });
        let (calls, (sender, receiver)) = (Arc::clone(calls), crossbeam_channel::bounded(1));
        let serve = move || {
            // SAFETY: the copy is this call's alone.
            let result = unsafe {
                calls.serve_with(op, &raw mut *payload, &request, &mut Default::default())
            };
            // Nobody collects once the server has stopped.
            let _ = sender.send((result, payload));
        };
        if !workers.run(serve) {
            return Reply::RETRY;
        }
        self.free_tickets.pop();
        self.outcomes[usize::from(ticket)] = Some(receiver);
        Reply::detached(ticket)
    }

    /// Serves `Op::Collect`.
    pub fn collect(&mut self, calls: &Calls, call: Call, ticket: u64) -> Result<usize, Errno> {
        let port = calls.payload(call).ok_or(Errno::EFAULT)?;
        let place = self
            .outcomes
            .get_mut(ticket as usize)
            .ok_or(Errno::EINVAL)?;
        let result = match place.as_ref().ok_or(Errno::EINVAL)?.try_recv() {
            Err(TryRecvError::Empty) => return Err(Reply::RETRY),
            Err(TryRecvError::Disconnected) => Err(Errno::EIO),
            Ok((result, payload)) => {
                // SAFETY: the port is mapped, and the host's until the reply.
                unsafe { port.write(*payload) };
                result
            }
        };
        *place = None;
        self.free_tickets.push(ticket as u16);
        result
    }
}

//! One trip to the host: filling a port, announcing it, and reading the reply.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use super::claim::Claim;
use crate::backoff::Backoff;
use crate::context::{self, Role};
use crate::protocol::{Call, Errno, INLINE_BYTES, Op, Record, Reply, Request, Span};
use crate::{primitive, ring};

/// A call that the host has not been seen to answer.
#[must_use]
pub struct Pending<'a> {
    claim: Claim,
    /// Of its announcement in the ring.
    position: u64,
    output: *mut u8,
    output_bytes: usize,
    buffers: PhantomData<&'a mut [u8]>,
}

/// Whether the call would give a lane its only descriptor.
#[inline]
fn opens_first(op: Op) -> bool {
    // SAFETY: the context is this thread's.
    matches!(op, Op::Open | Op::Socket)
        && unsafe {
            (*context::current()).role == Role::Lane && (*context::current()).descriptors == 0
        }
}

impl<'a> Pending<'a> {
    #[inline]
    pub fn start(
        claim: Claim,
        op: Op,
        args: &[u64; 4],
        input: &'a [u8],
        output: &'a mut [MaybeUninit<u8>],
    ) -> Self {
        let span = |buffer: *const u8, length: usize| Span {
            address: if length > INLINE_BYTES {
                buffer.expose_provenance() as u64
            } else {
                0
            },
            length: length as u64,
        };
        let request = Request {
            args: *args,
            input: span(input.as_ptr(), input.len()),
            output: span(output.as_mut_ptr().cast(), output.len()),
        };
        let (_, port) = claim.words();
        // SAFETY: the port is claimed, and its payload is aligned and a whole number of words.
        unsafe {
            (*port).request = request;
            if (1..=INLINE_BYTES).contains(&input.len()) {
                crate::mem::copy_to_words((&raw mut (*port).payload).cast(), input);
            }
        }
        Self::announce(claim, op, true, output.as_mut_ptr().cast(), output.len())
    }

    #[inline]
    pub fn announce(
        claim: Claim,
        op: Op,
        has_request: bool,
        output: *mut u8,
        output_bytes: usize,
    ) -> Self {
        let position = ring::push(Record::Call(Call {
            op: op as u16,
            port: claim.port,
            tag: claim.tag,
            has_request,
            may_detach: true,
            opens_first: opens_first(op),
        }));
        Self {
            claim,
            position,
            output,
            output_bytes,
            buffers: PhantomData,
        }
    }

    /// Waits until the host has seen the call, which may then block.
    pub fn wait_until_seen(&self) {
        ring::wait_until_retired(self.position + 1);
    }

    /// Waits for the result.
    #[inline]
    pub fn wait(self) -> Result<usize, Errno> {
        /// Most calls end within this many reads over the bus.
        const EAGER_POLLS: u32 = 8;
        /// Nanoseconds. A first read that arrives just before a quick reply costs a whole second trip.
        const HEAD_START: u64 = 160;
        let (word, port) = self.claim.words();
        let mut backoff = Backoff::new(Backoff::LONG);
        let mut polls: u32 = 0;
        let until = primitive::clock() + HEAD_START;
        while primitive::clock() < until {}
        let reply = loop {
            // An acquiring load empties the SM's L1 cache, so a long wait polls without it.
            let eager = polls < EAGER_POLLS;
            let order = if eager && self.output_bytes != 0 {
                Acquire
            } else {
                Relaxed
            };
            match Reply::receive(word, self.claim.tag, order) {
                Ok(_) if !eager => polls = 0,
                Ok(reply) => break reply,
                Err(_) if eager => polls += 1,
                // SAFETY: the word is borrowed, and its low half holds the tag.
                Err(stale) => unsafe {
                    primitive::wait(
                        ptr::from_ref(word).cast(),
                        stale as u32,
                        backoff.next_nap(),
                        u64::MAX,
                    );
                },
            }
        };
        let value = reply.result? as usize;
        if (1..=INLINE_BYTES).contains(&self.output_bytes) {
            // SAFETY: the port is ours again, and the output is borrowed for `'a`.
            unsafe {
                let payload: *const u8 = (&raw const (*port).payload).cast();
                self.output
                    .copy_from_nonoverlapping(payload, value.min(self.output_bytes));
            }
        }
        Ok(value)
    }
}

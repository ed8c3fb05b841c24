//! Calls to the host.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::{ptr, slice};

use crate::backoff::Backoff;
use crate::boot::boot;
use crate::context::Role;
use crate::primitive::{self, SystemWord};
use crate::protocol::abi::MAX_THREADS;
use crate::protocol::{
    Call, Errno, INLINE_BYTES, Op, Port, Record, Reply, Request, SHARED_PORTS, Span,
};
use crate::{heap, ring};

const PORTS: usize = (SHARED_PORTS + MAX_THREADS + 1) as usize;

/// For each port, the tag of its last call, and `CLAIMED` while a lane holds it.
static PORT_STATES: [AtomicU32; PORTS] = [const { AtomicU32::new(0) }; PORTS];
const CLAIMED: u32 = 1 << 16;

/// The calls that have asked for a shared port, and those that have given one back.
static TICKETS: AtomicU32 = AtomicU32::new(0);
static RETURNED: AtomicU32 = AtomicU32::new(0);

/// How many more calls must end before `ticket` may look for a port. A quarter of the ports stay
/// free, so that the search is short.
#[inline]
fn calls_ahead(ticket: u32) -> i32 {
    ticket
        .wrapping_sub(RETURNED.load(Relaxed))
        .wrapping_sub(SHARED_PORTS / 4 * 3) as i32
}

/// Makes a call and waits for it. If `output` is not empty, the result is the number of bytes
/// written to it.
#[inline]
pub fn call(
    op: Op,
    args: [u64; 4],
    input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    if args[0] | args[1] | args[2] | args[3] == 0 && input.is_empty() && output.is_empty() {
        return call_bare(op);
    }
    call_with(op, &args, input, output)
}

#[inline(never)]
fn call_bare(op: Op) -> Result<usize, Errno> {
    Pending::announce(Claim::take(), op, false, ptr::null_mut(), 0).wait()
}

#[inline(never)]
fn call_with(
    op: Op,
    args: &[u64; 4],
    input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    if !is_reachable(input.as_ptr(), input.len())
        || !is_reachable(output.as_ptr().cast(), output.len())
    {
        return call_through_heap(op, args, input, output);
    }
    call_reachable(op, args, input, output)
}

#[inline(never)]
fn call_reachable(
    op: Op,
    args: &[u64; 4],
    input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    let mut backoff = Backoff::new(Backoff::LONG);
    loop {
        match Pending::start(Claim::take(), op, args, input, output).wait() {
            Err(Reply::RETRY) => (0..16).for_each(|_| backoff.pause()),
            result => return result,
        }
    }
}

/// Whether a buffer fits a port or lies where the host agrees to copy.
#[inline]
fn is_reachable(buffer: *const u8, length: usize) -> bool {
    length <= INLINE_BYTES || boot().arena.contains(buffer.addr() as u64, length as u64)
}

/// Stages large buffers that lie in statics or in a kernel's arguments.
#[cold]
#[inline(never)]
fn call_through_heap(
    op: Op,
    args: &[u64; 4],
    input: &[u8],
    output: &mut [MaybeUninit<u8>],
) -> Result<usize, Errno> {
    let layout =
        Layout::from_size_align(input.len() + output.len(), 16).map_err(|_| Errno::ENOMEM)?;
    let staged = heap::alloc(layout);
    if staged.is_null() {
        return Err(Errno::ENOMEM);
    }
    // SAFETY: `staged` has room for both buffers, and a reply's length is at most the output's.
    unsafe {
        let staged_output = staged.add(input.len());
        staged.copy_from_nonoverlapping(input.as_ptr(), input.len());
        let result = call_reachable(
            op,
            args,
            slice::from_raw_parts(staged, input.len()),
            slice::from_raw_parts_mut(staged_output.cast(), output.len()),
        );
        let written = result.unwrap_or(0).min(output.len());
        staged_output.copy_to_nonoverlapping(output.as_mut_ptr().cast(), written);
        heap::dealloc(staged, layout);
        result
    }
}

/// The use of a port for one call.
struct Claim {
    port: u16,
    tag: u16,
}

impl Claim {
    /// The thread's own port, or for a lane any shared one.
    #[inline]
    fn take() -> Self {
        // SAFETY: the context is this thread's.
        let (role, slot) = unsafe { ((*primitive::context()).role, (*primitive::context()).slot) };
        if role == Role::Lane {
            return Self::take_shared();
        }
        // SAFETY: a thread's slot is a port. Only its owner writes the state, and a worker's
        // successor acquires it with the slot.
        Self::after(slot, unsafe {
            PORT_STATES.get_unchecked(slot as usize).as_ptr().read()
        })
    }

    /// Lanes wait their turn, a warp at a time, and then take neighbouring ports. That keeps the warp
    /// together, so that its reads and writes over the bus merge.
    #[inline(never)]
    fn take_shared() -> Self {
        /// The host serves no more than a call in this many nanoseconds.
        const PER_CALL: u32 = 8;
        let ticket = TICKETS.fetch_add(1, Relaxed);
        let mut backoff = Backoff::new(Backoff::SHORT);
        while let ahead @ 1.. = calls_ahead(ticket | 31) {
            primitive::pause(
                (ahead as u32)
                    .saturating_mul(PER_CALL)
                    .clamp(backoff.next_nap() / 8, Backoff::LONG),
            );
        }
        Self::probe(ticket)
    }

    /// Some port is free, or soon will be, for each ticket whose turn has come.
    #[inline]
    fn probe(mut port: u32) -> Self {
        loop {
            if let Some(claim) = Self::try_shared(port % SHARED_PORTS) {
                return claim;
            }
            // A round of all warps' places ends one lane further on.
            port = port.wrapping_add(if port % SHARED_PORTS < SHARED_PORTS - 32 {
                32
            } else {
                33
            });
            primitive::pause(0);
        }
    }

    #[inline]
    fn try_shared(port: u32) -> Option<Self> {
        let state = &PORT_STATES[(port % SHARED_PORTS) as usize];
        if state.load(Relaxed) & CLAIMED != 0 {
            return None;
        }
        let before = state.fetch_or(CLAIMED, Acquire);
        (before & CLAIMED == 0).then(|| Self::after(port, before))
    }

    #[inline]
    fn after(port: u32, state: u32) -> Self {
        Self {
            port: port as u16,
            tag: (state as u16).wrapping_add(1),
        }
    }

    #[inline]
    fn words(&self) -> (&'static SystemWord, *mut Port) {
        // SAFETY: the launcher sized the region for every port that a claim can name.
        unsafe { boot().region.port(self.port).unwrap_unchecked() }
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a claim names a port.
        let state = unsafe { PORT_STATES.get_unchecked(usize::from(self.port)) };
        if u32::from(self.port) < SHARED_PORTS {
            state.store(u32::from(self.tag), Release);
            RETURNED.fetch_add(1, Relaxed);
        } else {
            // SAFETY: only the port's owner touches the state.
            unsafe { state.as_ptr().write(u32::from(self.tag)) };
        }
    }
}

/// A call that the host has not been seen to answer.
#[must_use]
pub struct Pending<'a> {
    claim: Claim,
    output: *mut u8,
    output_bytes: usize,
    buffers: PhantomData<&'a mut [u8]>,
}

impl<'a> Pending<'a> {
    /// Starts a call on a shared port, if one is free, and leaves the thread's own port usable. The
    /// result may be [`Reply::RETRY`].
    ///
    /// # Safety
    ///
    /// The call is polled to its end, and buffers above `INLINE_BYTES` lie on the heap or a stack.
    pub unsafe fn try_start(
        op: Op,
        args: [u64; 4],
        input: &'a [u8],
        output: &'a mut [MaybeUninit<u8>],
    ) -> Option<Self> {
        if calls_ahead(TICKETS.load(Relaxed)) > -64 {
            return None;
        }
        let claim = Claim::probe(TICKETS.fetch_add(1, Relaxed));
        Some(Self::start(claim, op, &args, input, output))
    }

    #[inline]
    fn start(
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
    fn announce(
        claim: Claim,
        op: Op,
        has_request: bool,
        output: *mut u8,
        output_bytes: usize,
    ) -> Self {
        ring::push(Record::Call(Call {
            op: op as u16,
            port: claim.port,
            tag: claim.tag,
            has_request,
        }));
        Self {
            claim,
            output,
            output_bytes,
            buffers: PhantomData,
        }
    }

    /// The result, or the call again if there is none yet.
    pub fn poll(self) -> Result<Result<usize, Errno>, Self> {
        match Reply::receive(self.claim.words().0, self.claim.tag, Relaxed) {
            Ok(_) => Ok(self.wait()),
            Err(_) => Err(self),
        }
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

//! The functions that the cpu device's code calls in place of a GPU's instructions.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use corosensei::Yielder;
use corosensei::stack::DefaultStack;
use gpustd_hostcall_protocol::abi::Primitive;

/// A native stack, and the part of it that may fill before the call goes on in another.
pub(super) const STACK_BYTES: usize = 512 << 10;
pub(super) const CALL_STACK_BYTES: u32 = 128 << 10;

/// Why a lane gave way.
#[derive(Clone, Copy)]
pub(super) enum Yield {
    Waiting,
    Barrier,
    Exchange { kind: u64, value: u32, operand: u32 },
}

/// What a thread or lane knows of itself.
pub(super) struct Lane<'a> {
    /// As `Primitive::Register` numbers them.
    pub registers: [u64; 15],
    /// None for a worker, which has its host thread to itself.
    pub yielder: Option<&'a Yielder<u64, Yield>>,
    pub trapped: &'a AtomicBool,
}

thread_local! {
    static CURRENT: Cell<*const Lane<'static>> = const { Cell::new(ptr::null()) };
}

impl Lane<'_> {
    /// # Safety
    ///
    /// `entry` may be called with `arguments`.
    pub unsafe fn run(&self, entry: super::library::Entry, arguments: &[*const c_void]) {
        CURRENT.set(ptr::from_ref(self).cast());
        // SAFETY: the caller's promise.
        unsafe { entry(arguments.as_ptr()) };
        CURRENT.set(ptr::null());
    }

    /// Lets the block's other lanes run. None if there are none.
    fn give_way(&self, reason: Yield) -> Option<u64> {
        let yielder = self.yielder?;
        CURRENT.set(ptr::null());
        let result = yielder.suspend(reason);
        CURRENT.set(ptr::from_ref(self).cast());
        Some(result)
    }
}

/// The flag that stops the device, if this thread is running the device's code.
pub(super) fn current_trap_flag() -> Option<*const AtomicBool> {
    // SAFETY: the pointer is null unless its lane is running.
    unsafe { CURRENT.get().as_ref() }.map(|lane| ptr::from_ref(lane.trapped))
}

pub(super) fn futex(
    address: *const c_void,
    operation: libc::c_int,
    value: u32,
    timeout: Option<Duration>,
) {
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs() as _,
        tv_nsec: timeout.subsec_nanos().into(),
    });
    let timeout: *const libc::timespec = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the kernel checks the address, and only reads it.
    unsafe {
        libc::syscall(
            libc::SYS_futex,
            address,
            operation | libc::FUTEX_PRIVATE_FLAG,
            value,
            timeout,
        )
    };
}

/// # Safety
///
/// Called by the image's code inside [`Lane::run`], with the arguments that the primitive lists.
pub(super) unsafe extern "C" fn dispatch(
    primitive: Primitive,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
) -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    // SAFETY: the lane outlives the code that it runs.
    let lane = unsafe { &*CURRENT.get() };
    let address: *const c_void = ptr::with_exposed_provenance(a as usize);
    match primitive {
        Primitive::Wait | Primitive::Pause if lane.give_way(Yield::Waiting).is_some() => {}
        Primitive::Wait => futex(
            address,
            libc::FUTEX_WAIT,
            b as u32,
            Some(Duration::from_nanos(c)),
        ),
        Primitive::Wake => futex(address, libc::FUTEX_WAKE, b as u32, None),
        Primitive::Pause if a < 20_000 => thread::yield_now(),
        Primitive::Pause => thread::sleep(Duration::from_nanos(a)),
        // Never near zero, as a GPU's clock is not.
        Primitive::Clock => return START.elapsed().as_nanos() as u64 + (1 << 60),
        Primitive::Register => return lane.registers[a as usize],
        Primitive::BlockBarrier => _ = lane.give_way(Yield::Barrier),
        Primitive::WarpExchange => {
            let alone = u64::from(b != 0) << 32 | b;
            return lane
                .give_way(Yield::Exchange {
                    kind: a,
                    value: b as u32,
                    operand: c as u32,
                })
                .unwrap_or(alone);
        }
        Primitive::CallOnNewStack => {
            // SAFETY: the first argument is a function of the lowered convention.
            let function: unsafe extern "C" fn(u64, i32, u64) -> i32 =
                unsafe { mem::transmute(address) };
            let stack = DefaultStack::new(STACK_BYTES).expect("the host has memory for a stack");
            // SAFETY: the runtime passed the function's arguments.
            corosensei::on_stack(stack, || unsafe { function(b, c as i32, d) });
        }
        Primitive::Trap => {
            lane.trapped.store(true, SeqCst);
            loop {
                thread::park();
            }
        }
    }
    0
}

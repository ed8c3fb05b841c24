//! Keeps the lanes of a pool's warp in step.
//!
//! Lanes that part at a branch normally wait for each other after it. But when some reach an atomic, as in
//! the heap, the hardware lets the others go ahead, and they never meet again. Each part then fetches all
//! the code for itself, and fetching is what limits a large closure. So lanes meet between items.

use core::{mem, ptr};

use crate::boot::on_cpu;
use crate::context;
use crate::primitive;
use crate::protocol::abi::LAUNCH_STREAMS;
use crate::roll::Roll;

/// Warps of a grid past this many have no roll.
const WARPS: usize = 1 << 14;

/// The least time between two meetings, in nanoseconds. One takes a few microseconds.
const INTERVAL: u64 = 40_000;

static ROLLS: [[Roll; WARPS]; LAUNCH_STREAMS] =
    [const { [const { Roll::new() }; WARPS] }; LAUNCH_STREAMS];

/// What a loop over items needs to keep in step. The lane's outermost loop holds it, so that this stays in
/// registers, and inner loops get one that does nothing.
pub struct Pace {
    /// The lanes that last went on together with this one, or zero.
    company: u32,
    due: u64,
}

impl Pace {
    #[inline(always)]
    pub fn take() -> Self {
        // SAFETY: the context is this thread's.
        let company: u32 = unsafe { mem::take(&mut (*context::current()).company) };
        Self { company, due: 0 }
    }

    /// Call it before each item.
    #[inline(always)]
    pub fn keep(&mut self) {
        if self.company != 0
            && self.company != primitive::active_lanes()
            && primitive::clock() >= self.due
        {
            self.company = meet_between_items();
            self.due = primitive::clock() + INTERVAL;
        }
    }

    /// Call it after a loop, so that what follows runs once for the whole warp.
    #[inline(always)]
    pub fn wait_for_others(&mut self) {
        if self.company != 0 && self.company != primitive::active_lanes() {
            self.company = meet_at(Stage::Looped);
        }
    }

    #[inline(always)]
    pub fn give_back(self) {
        // SAFETY: the context is this thread's.
        unsafe { (*context::current()).company = self.company };
    }
}

/// The caller's roll, if it has joined one.
#[inline(always)]
fn roll() -> Option<&'static Roll> {
    // SAFETY: the context is this thread's, and a pool's lane has set the field.
    context::is_pool_lane().then(|| unsafe { (*context::current()).roll.as_ref() })?
}

/// One of the lanes that come together signs the roll for them all. Returns the caller's new company, or zero.
/// Each lane of that company must then vote among it.
#[inline(always)]
fn sign(sign: impl FnOnce(&Roll, u32) -> u32) -> u32 {
    let Some(roll) = roll() else { return 0 };
    let (group, lane) = (primitive::active_lanes(), primitive::lane_in_block() % 32);
    let leader: u32 = group.trailing_zeros();
    let signed: u32 = if lane == leader { sign(roll, group) } else { 0 };
    // SAFETY: the group is here.
    let company: u32 = unsafe { primitive::shuffle_among(group, signed, leader) };
    if company >> lane & 1 != 0 { company } else { 0 }
}

#[inline(never)]
fn meet_between_items() -> u32 {
    match sign(Roll::pause) {
        0 => 0,
        // SAFETY: the roll names only lanes that have signed it to pause, and so will come here.
        company => unsafe { primitive::ballot_among(company, true) },
    }
}

/// How far a lane has come with its turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Looped,
    Folded,
    Reduced,
}

/// Returns once no lane of the company is at an earlier stage.
#[inline(never)]
fn meet_at(stage: Stage) -> u32 {
    loop {
        let company: u32 = sign(Roll::rest);
        if company == 0 {
            return 0;
        }
        // SAFETY: the roll names only lanes that have signed it to rest, and so will come here.
        let (looped, unreduced): (u32, u32) = unsafe {
            (
                primitive::ballot_among(company, stage == Stage::Looped),
                primitive::ballot_among(company, stage != Stage::Reduced),
            )
        };
        let earlier: u32 = match stage {
            Stage::Looped => 0,
            Stage::Folded => looped,
            Stage::Reduced => unreduced,
        };
        if earlier == 0 {
            return company;
        }
    }
}

/// Waits for the warp's other lanes to come as far. It does nothing unless the caller has joined them.
#[inline(never)]
pub fn rest(stage: Stage) {
    if roll().is_some() {
        let company: u32 = meet_at(stage);
        // SAFETY: the context is this lane's.
        unsafe { (*context::current()).company = company };
    }
}

/// Joins the warp's other lanes. On the cpu device no lanes are in step.
///
/// # Safety
///
/// The caller is a pool's lane, in the one grid of this stream. It calls `leave` before that grid ends.
#[inline(never)]
pub(crate) unsafe fn join(stream: usize) {
    let block: u32 = primitive::register(primitive::BLOCK_WIDTH);
    let lane: u32 = primitive::block_in_grid() as u32 * block + primitive::lane_in_block();
    if !on_cpu() {
        let roll: Option<&Roll> = ROLLS[stream % LAUNCH_STREAMS].get(lane as usize / 32);
        // SAFETY: the context is this lane's.
        unsafe { (*context::current()).roll = roll.map_or(ptr::null(), ptr::from_ref) };
        rest(Stage::Reduced);
    }
}

/// Lets the others go on without this lane, until it next rests.
#[inline(never)]
pub(crate) fn leave() {
    if let Some(roll) = roll() {
        let group: u32 = primitive::active_lanes();
        if primitive::lane_in_block() % 32 == group.trailing_zeros() {
            roll.leave(group);
        }
        // SAFETY: the group is here. None of it may sign the roll again before it has left.
        unsafe { primitive::ballot_among(group, true) };
    }
}

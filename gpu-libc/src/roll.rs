//! How the lanes of a warp agree on who meets whom.
//!
//! The hardware's wait for a set of lanes never ends if one of them does not come. So lanes first sign
//! a roll, and give up on those that take too long. They then wait only for those that have signed.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::backoff::Backoff;
use crate::primitive;

/// A waiter gives up after looking at an unchanged roll this often, which takes about 20 ms. It gets to
/// look only when the others let it, so a lane that is at work is seldom left behind.
const LOOKS: u32 = 96;

/// Sets of lanes, a bit for each. A lane that is in none is absent.
#[derive(Clone, Copy, PartialEq)]
struct Sets {
    running: u32,
    /// Between two items. They go on once no lane is running.
    pausing: u32,
    /// Out of items. They go on once no lane is running or pausing.
    resting: u32,
}

impl Sets {
    #[inline(always)]
    fn unpack(word: u64) -> Self {
        let (low, high) = (word as u32, (word >> 32) as u32);
        Self {
            running: low & !high,
            pausing: low & high,
            resting: high & !low,
        }
    }

    /// Also lets the next set go on, if no lane is running.
    #[inline(always)]
    fn pack(self) -> u64 {
        let (low, high): (u32, u32) = match (self.running, self.pausing) {
            (0, 0) => (self.resting, 0),
            (0, pausing) => (pausing, self.resting),
            (running, pausing) => (running | pausing, pausing | self.resting),
        };
        u64::from(high) << 32 | u64::from(low)
    }
}

/// One warp's roll. Zeroed memory is one from which all are absent.
///
/// Lanes that go on together must wait for each other before they use the roll again. Until then nothing
/// changes the set that is running, so each of them reads the same one.
#[repr(transparent)]
pub struct Roll(AtomicU64);

impl Roll {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    fn read(&self) -> Sets {
        Sets::unpack(self.0.load(Relaxed))
    }

    /// Returns the sets as they were.
    #[inline(always)]
    fn change(&self, edit: impl Fn(&mut Sets)) -> Sets {
        let edited = |word: u64| {
            let mut sets = Sets::unpack(word);
            edit(&mut sets);
            Some(sets.pack()).filter(|&new| new != word)
        };
        let (Ok(word) | Err(word)) = self.0.fetch_update(Relaxed, Relaxed, edited);
        Sets::unpack(word)
    }

    /// The lanes that are running once `is_over`. None if the roll stands still for too long before that.
    #[inline(always)]
    fn watch(&self, is_over: impl Fn(Sets) -> bool) -> Option<u32> {
        let mut backoff = Backoff::new(Backoff::LONG);
        let (mut sets, mut looks): (Sets, u32) = (self.read(), 0);
        while !is_over(sets) {
            if looks == LOOKS {
                return None;
            }
            // The group would wait for ever for a lane that left the device here.
            primitive::nap(backoff.next_nap());
            let now: Sets = self.read();
            (sets, looks) = (now, if now == sets { looks + 1 } else { 0 });
        }
        Some(sets.running)
    }

    /// Waits until the other running lanes pause too, or rest. Returns the lanes that go on together,
    /// which leaves out those of `group` that were absent.
    #[inline(always)]
    pub fn pause(&self, group: u32) -> u32 {
        let before: Sets = self.change(|sets| {
            sets.pausing |= sets.running & group;
            sets.running &= !group;
        });
        if before.running & group == 0 {
            return 0;
        }
        let is_over = |sets: Sets| sets.pausing & group == 0;
        self.watch(is_over).unwrap_or_else(|| {
            self.change(|sets| {
                if !is_over(*sets) {
                    sets.running = 0;
                }
            });
            self.read().running
        })
    }

    /// Waits until all the others rest too. Returns the lanes that go on together, or none if `group` has
    /// given up and is absent. This is how absent lanes join in.
    #[inline(always)]
    pub fn rest(&self, group: u32) -> u32 {
        self.change(|sets| {
            sets.resting |= group;
            sets.running &= !group;
        });
        let is_over = |sets: Sets| sets.resting & group == 0;
        self.watch(is_over).unwrap_or_else(|| {
            let before: Sets = self.change(|sets| sets.resting &= !group);
            if is_over(before) { before.running } else { 0 }
        })
    }

    /// Makes `group` absent, so that no lane waits for it.
    #[inline(always)]
    pub fn leave(&self, group: u32) {
        self.change(|sets| sets.running &= !group);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Condvar, Mutex};
    use std::thread;
    use std::time::Duration;

    use super::*;

    /// The hardware's wait. It fails if a lane of the set does not come with the same set.
    #[derive(Default)]
    struct Warp {
        sets: Mutex<[u32; 8]>,
        changed: Condvar,
    }

    impl Warp {
        fn gather(&self, lane: usize, set: u32) {
            if set == 0 {
                return;
            }
            assert!(set >> lane & 1 != 0);
            let members = || (0..8).filter(|member| set >> member & 1 != 0);
            let mut sets = self.sets.lock().unwrap();
            sets[lane] = set;
            if members().all(|member| sets[member] == set) {
                members().for_each(|member| sets[member] = 0);
                self.changed.notify_all();
            }
            let limit = Duration::from_secs(60);
            let waited = self
                .changed
                .wait_timeout_while(sets, limit, |sets| sets[lane] != 0);
            assert!(!waited.unwrap().1.timed_out(), "{set:b} never met");
        }
    }

    #[test]
    fn lanes_agree_on_each_meeting_however_they_come_and_go() {
        let (roll, warp) = (Roll::new(), Warp::default());
        let meetings_of_several = |lane: usize| {
            let (mut random, mut count) = (lane as u32, 0);
            for _ in 0..3000 {
                random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                let set = match random >> 24 {
                    0 => {
                        thread::sleep(Duration::from_millis(1));
                        0
                    }
                    1..8 => {
                        roll.leave(1 << lane);
                        0
                    }
                    8..64 => roll.rest(1 << lane),
                    _ => roll.pause(1 << lane),
                };
                warp.gather(lane, set);
                count += u32::from(set.count_ones() > 1);
            }
            roll.leave(1 << lane);
            count
        };
        let count: u32 = thread::scope(|scope| {
            let lanes: [_; 8] =
                std::array::from_fn(|lane| scope.spawn(move || meetings_of_several(lane)));
            lanes.into_iter().map(|lane| lane.join().unwrap()).sum()
        });
        assert!(count > 0);
        assert_eq!(roll.0.into_inner(), 0);
    }

    #[test]
    fn a_lane_that_does_not_come_is_left_behind_until_it_rests() {
        let roll = Roll::new();
        assert_eq!(roll.rest(0b111), 0b111);
        assert_eq!(roll.pause(0b011), 0b011);
        assert_eq!(roll.pause(0b100), 0);
        assert_eq!(roll.pause(0b111), 0b011);
        assert_eq!(roll.rest(0b111), 0b111);
    }

    #[test]
    fn resting_lanes_that_give_up_leave_the_others_as_they_were() {
        let roll = Roll::new();
        roll.rest(0b111);
        assert_eq!(roll.rest(0b001), 0);
        assert_eq!(roll.read().running, 0b110);
    }
}

//! Records where a program's time goes: in the parallel calls that it marks, and in its hostcalls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gpustd_hostcall_protocol::Op;
use gpustd_hostcall_protocol::abi::{MARK_BEGIN, MARK_END, MARK_MAIN, MARK_PLACE};

/// The most events that are kept one by one. The totals count all.
pub const MOST_EVENTS: usize = 1_000_000;

/// The most totals. A program has far fewer places, unless its marks are corrupt.
const MOST_TOTALS: usize = 10_000;

/// The most bytes of a mark's text.
const MOST_TEXT_BYTES: usize = 4096;

/// What a thread or lane was doing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// A parallel call, by its name and its place in the source.
    Parallel(Arc<str>),
    Hostcall(Op),
}

#[derive(Clone, Debug)]
pub struct Event {
    pub activity: Activity,
    /// A thread has a port to itself, and lanes share theirs.
    pub port: u32,
    /// Since the profile began.
    pub start: Duration,
    pub length: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    pub calls: u64,
    pub time: Duration,
}

/// What has been recorded.
#[derive(Debug, Default)]
pub struct Recording {
    pub length: Duration,
    /// None if the image marks nothing.
    pub main_port: Option<u32>,
    /// By whether it was the main thread's. A hostcall within a parallel call is part of that call.
    pub totals: HashMap<(bool, Activity), Total>,
    pub events: Vec<Event>,
    /// Those past [`MOST_EVENTS`].
    pub dropped_events: u64,
}

#[derive(Debug)]
struct State {
    began: Instant,
    /// The parallel call that each port's thread is in, and its start.
    open: HashMap<u32, (String, Instant)>,
    recording: Recording,
}

#[derive(Debug)]
pub struct Profile(Mutex<State>);

impl Default for Profile {
    fn default() -> Self {
        Self(Mutex::new(State {
            began: Instant::now(),
            open: HashMap::new(),
            recording: Recording::default(),
        }))
    }
}

impl Profile {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the clock again, since the program is about to start.
    pub fn begin(&self) {
        self.state().began = Instant::now();
    }

    /// Notes a call that was served from `start` until now.
    pub(crate) fn note(&self, port: u32, op: Op, args: [u64; 4], input: &[u8], start: Instant) {
        let mut state = self.state();
        let text = || String::from_utf8_lossy(&input[..input.len().min(MOST_TEXT_BYTES)]);
        match (op, args[0]) {
            (Op::Mark, MARK_MAIN) => state.recording.main_port = Some(port),
            (Op::Mark, MARK_BEGIN) => _ = state.open.insert(port, (text().into_owned(), start)),
            (Op::Mark, MARK_PLACE) => {
                let open = state.open.get_mut(&port);
                if let Some((name, _)) = open.filter(|open| open.0.len() <= MOST_TEXT_BYTES) {
                    *name = format!("{name} at {}:{}", text(), args[1]);
                }
            }
            (Op::Mark, MARK_END) => state.close(port),
            (Op::Mark, _) => {}
            _ => state.add(Activity::Hostcall(op), port, start),
        }
    }

    /// Takes all that has been recorded. Parallel calls that are under way end here.
    pub fn finish(&self) -> Recording {
        let mut state = self.state();
        let ports: Vec<u32> = state.open.keys().copied().collect();
        ports.into_iter().for_each(|port| state.close(port));
        state.recording.length = state.began.elapsed();
        std::mem::take(&mut state.recording)
    }
}

impl State {
    fn close(&mut self, port: u32) {
        if let Some((name, start)) = self.open.remove(&port) {
            self.add(Activity::Parallel(name.into()), port, start);
        }
    }

    fn add(&mut self, activity: Activity, port: u32, start: Instant) {
        let (recording, length) = (&mut self.recording, start.elapsed());
        let key: (bool, Activity) = (recording.main_port == Some(port), activity);
        // Events share the name that the total has.
        let key = match recording.totals.get_key_value(&key) {
            Some((known, _)) => known.clone(),
            None if recording.totals.len() < MOST_TOTALS => key,
            None => (key.0, Activity::Parallel("other calls".into())),
        };
        if !self.open.contains_key(&port) {
            let total: &mut Total = recording.totals.entry(key.clone()).or_default();
            (total.calls, total.time) = (total.calls + 1, total.time + length);
        }
        if recording.events.len() < MOST_EVENTS {
            recording.events.push(Event {
                activity: key.1,
                port,
                start: start.saturating_duration_since(self.began),
                length,
            });
        } else {
            recording.dropped_events += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostcall_within_a_parallel_call_is_traced_but_not_counted_twice() {
        let profile = Profile::default();
        let note = |port, op, kind, text: &str| {
            profile.note(port, op, [kind, 7, 0, 0], text.as_bytes(), Instant::now());
        };
        note(3, Op::Mark, MARK_MAIN, "");
        note(3, Op::Mark, MARK_BEGIN, "map");
        note(3, Op::Mark, MARK_PLACE, "a.rs");
        note(3, Op::Launch, 0, "");
        note(9, Op::Read, 0, "");
        note(9, Op::Mark, MARK_END, "");
        let recording = profile.finish();
        let calls = |is_main, activity| recording.totals[&(is_main, activity)].calls;
        assert_eq!(calls(true, Activity::Parallel("map at a.rs:7".into())), 1);
        assert_eq!(calls(false, Activity::Hostcall(Op::Read)), 1);
        assert_eq!((recording.totals.len(), recording.events.len()), (2, 3));
    }
}

//! Shows a profile: as a table, and as a trace that Perfetto opens.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use gpustd_hostcall_server::{Activity, Recording, Total};
use serde_json::{Value, json};

/// The rows of a section, at most. The rest are added up in one more.
const MOST_ROWS: usize = 20;

fn label(activity: &Activity) -> String {
    match activity {
        Activity::Parallel(name) => name.to_string(),
        Activity::Hostcall(op) => format!("hostcall {}", op.name()),
    }
}

/// The main thread's totals, or all the others', with the longest first.
fn rows(recording: &Recording, of_main: bool) -> Vec<(String, Total)> {
    let totals = recording.totals.iter().filter(|(key, _)| key.0 == of_main);
    let mut rows: Vec<(String, Total)> =
        totals.map(|(key, &total)| (label(&key.1), total)).collect();
    rows.sort_by_key(|(_, total)| Reverse(total.time));
    if rows.len() > MOST_ROWS + 1 {
        let name: String = format!("{} others", rows.len() - MOST_ROWS);
        let add = |sum: Total, (_, total): (String, Total)| Total {
            calls: sum.calls + total.calls,
            time: sum.time + total.time,
        };
        let rest: Total = rows.drain(MOST_ROWS..).fold(Total::default(), add);
        rows.push((name, rest));
    }
    rows
}

pub fn table(recording: &Recording) -> String {
    let whole: f64 = recording.length.as_secs_f64();
    let line = |name: &str, time: Duration, calls: String| {
        let (milliseconds, share) = (time.as_secs_f64() * 1e3, time.as_secs_f64() / whole * 100.0);
        format!("\n{milliseconds:>12.3} {share:>6.1} {calls:>9}  {name}")
    };
    let row = |(name, total): &(String, Total)| line(name, total.time, total.calls.to_string());
    let heading = |whose: &str| format!("\n{:>12} {:>6} {:>9}  {whose}", "ms", "%", "calls");
    let (own, others) = (rows(recording, true), rows(recording, false));
    let mut text: String = format!("the program ran for {:.3} ms", whole * 1e3);
    if recording.main_port.is_some() {
        let busy: Duration = own.iter().map(|(_, total)| total.time).sum();
        let alone: Duration = recording.length.saturating_sub(busy);
        text += &heading("THE MAIN THREAD");
        text += &line("by itself, or waiting for threads", alone, String::new());
        text.extend(own.iter().map(row));
    } else {
        text += "; this image marks no parallel calls, so build it again to see them";
    }
    if !others.is_empty() {
        text += &heading("OTHER THREADS AND LANES, ADDED UP");
        text.extend(others.iter().map(row));
    }
    text
}

/// Writes the events in the JSON format of Chrome's tracing, with a track for each port.
pub fn write_trace(recording: &Recording, file: &File) -> io::Result<()> {
    let microseconds = |time: Duration| time.as_secs_f64() * 1e6;
    let span = |name: &str, port: u32, start: Duration, length: Duration| {
        let (start, length) = (microseconds(start), microseconds(length));
        json!({"ph": "X", "pid": 1, "tid": port + 1, "name": name, "ts": start, "dur": length})
    };
    let track = |port: u32| {
        let name: String = match recording.main_port == Some(port) {
            true => "main".to_owned(),
            false => format!("port {port}"),
        };
        json!({"ph": "M", "pid": 1, "tid": port + 1, "name": "thread_name", "args": {"name": name}})
    };
    let ports = recording.events.iter().map(|event| event.port);
    let ports: BTreeSet<u32> = ports.chain(recording.main_port).collect();
    let main: Option<Value> = recording
        .main_port
        .map(|port| span("main", port, Duration::ZERO, recording.length));
    let events = recording.events.iter();
    let spans = events.map(|event| {
        span(
            &label(&event.activity),
            event.port,
            event.start,
            event.length,
        )
    });
    let mut out = serde_json::Serializer::new(BufWriter::new(file));
    let all = ports.into_iter().map(track).chain(main).chain(spans);
    serde::Serializer::collect_seq(&mut out, all)?;
    out.into_inner().flush()
}

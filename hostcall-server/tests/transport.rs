//! The server against a mock device that writes the ring and the ports by hand, honestly or not.

mod linux_support;

use std::alloc::{Layout, alloc_zeroed};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gpustd_hostcall_protocol::abi::Extent;
use gpustd_hostcall_protocol::os::FOREVER;
use gpustd_hostcall_protocol::os::fs::O_WRONLY;
use gpustd_hostcall_protocol::os::io::{POLLIN, PollFd};
use gpustd_hostcall_protocol::{
    Call, Errno, INLINE_BYTES, Op, Record, Region, Reply, Request, SHARED_PORTS, Span, Stream,
};
use gpustd_hostcall_server::{Device, Ending, Linux, Process, Server, Transfer};
use linux_support::Program;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const ARENA: Extent = Extent {
    start: 0x7000_0000,
    bytes: 1 << 20,
};
const OWN_PORT: u16 = SHARED_PORTS as u16;

/// Indexing its memory panics if the server lets a bad range through.
struct Mock {
    memory: Mutex<Vec<u8>>,
    endings: Mutex<Vec<Ending>>,
}

struct Copier<'a>(&'a Mock, [u8; 5000]);

impl Transfer for Copier<'_> {
    fn buffer(&mut self) -> &mut [u8] {
        &mut self.1
    }

    fn fetch(
        &mut self,
        address: u64,
        length: usize,
        take: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Result<(), Errno> {
        let memory = self.0.memory.lock().unwrap();
        memory[(address - ARENA.start) as usize..][..length]
            .chunks(self.1.len())
            .all(take);
        Ok(())
    }

    fn deliver(&mut self, address: u64, length: usize) -> Result<(), Errno> {
        self.0.memory.lock().unwrap()[(address - ARENA.start) as usize..][..length]
            .copy_from_slice(&self.1[..length]);
        Ok(())
    }
}

impl Device for Mock {
    fn arena(&self) -> Extent {
        ARENA
    }

    fn transfer(&self) -> Box<dyn Transfer + '_> {
        Box::new(Copier(self, [0; 5000]))
    }

    /// Echoes its input.
    fn control(&self, _: Op, _: [u64; 4], input: &[u8], output: &mut [u8]) -> Result<usize, Errno> {
        let length = input.len().min(output.len());
        output[..length].copy_from_slice(&input[..length]);
        Ok(length)
    }

    fn end(&self, ending: Ending) {
        self.endings.lock().unwrap().push(ending);
    }
}

struct Client {
    server: Server,
    mock: Arc<Mock>,
    region: Region,
    position: u64,
    tag: u16,
}

impl Client {
    fn new() -> Self {
        Self::on(Linux::new(Process::default()))
    }

    fn on(linux: Linux) -> Self {
        // SAFETY: the memory is zeroed, page-aligned and never freed.
        let region = unsafe {
            Region::new(
                alloc_zeroed(Layout::from_size_align(Region::bytes(1), 4096).unwrap()),
                1,
            )
        };
        let mock = Arc::new(Mock {
            memory: Mutex::new((0..ARENA.bytes).map(|n| (n % 251) as u8).collect()),
            endings: Mutex::default(),
        });
        let server = Server::start(region, linux, mock.clone(), false).unwrap();
        Self {
            server,
            mock,
            region,
            position: 0,
            tag: 0,
        }
    }

    fn push(&mut self, record: Record) {
        self.region
            .ring::<AtomicU64>()
            .publish(self.position, record);
        self.position += record.words();
    }

    fn start(&mut self, port: u16, op: u16, request: Request) -> u16 {
        // SAFETY: the port is not in use.
        unsafe { (*self.region.port::<AtomicU64>(port).unwrap().1).request = request };
        self.tag += 1;
        self.push(Record::Call(Call {
            op,
            port,
            tag: self.tag,
            has_request: true,
            may_detach: true,
            ..Call::default()
        }));
        self.tag
    }

    fn finish(&self, port: u16, tag: u16) -> Result<u64, Errno> {
        let start = Instant::now();
        loop {
            if let Ok(reply) =
                Reply::receive(self.region.port::<AtomicU64>(port).unwrap().0, tag, Acquire)
            {
                return reply.result;
            }
            assert!(start.elapsed() < Duration::from_secs(20), "no reply");
            std::thread::yield_now();
        }
    }

    fn call(&mut self, op: u16, request: Request) -> Result<u64, Errno> {
        let tag = self.start(OWN_PORT, op, request);
        self.finish(OWN_PORT, tag)
    }
}

fn span(offset: u64, length: u64) -> Span {
    Span {
        address: ARENA.start + offset,
        length,
    }
}

#[test]
fn large_buffers_move_in_pieces() {
    let mut client = Client::new();
    assert_eq!(
        client.call(
            Op::User as u16,
            Request {
                args: [0; 4],
                input: span(3, 70_001),
                output: span(500_000, 80_000)
            }
        ),
        Ok(70_001)
    );
    let memory = client.mock.memory.lock().unwrap();
    assert_eq!(memory[3..70_004], memory[500_000..570_001]);
    assert_eq!(memory[570_001], (570_001 % 251) as u8);
}

#[test]
fn blocked_lanes_leave_ports_for_the_lane_that_would_wake_them() {
    let mut client = Client::new();
    let inline = |length| Span { address: 0, length };
    assert_eq!(
        client.call(
            Op::Pipe as u16,
            Request {
                output: inline(8),
                ..Request::default()
            }
        ),
        Ok(8)
    );
    let read = Request {
        args: [3, 0, 0, 0],
        output: inline(1),
        ..Request::default()
    };
    let half = SHARED_PORTS as u16 / 2;
    let tags: Vec<u16> = (0..=half)
        .map(|port| client.start(port, Op::Read as u16, read))
        .collect();
    assert_eq!(
        client.finish(half, tags[usize::from(half)]),
        Err(Reply::RETRY)
    );
    let tag = client.start(
        half,
        Op::Write as u16,
        Request {
            args: [4, 0, 0, 0],
            input: inline(half.into()),
            ..Request::default()
        },
    );
    assert_eq!(client.finish(half, tag), Ok(half.into()));
    assert!((0..half).all(|port| client.finish(port, tags[usize::from(port)]) == Ok(1)));
}

#[test]
fn calls_that_wait_unforeseen_give_up_their_ports_and_are_collected() {
    let program = Program::new();
    let [reader, writer] = program.pipe();
    let mut client = Client::on(program.0);
    let inline = |length| Span { address: 0, length };
    let entry = PollFd {
        fd: reader as i32,
        events: POLLIN,
        revents: 0,
    };
    let poll = Request {
        args: [FOREVER, 0, 0, 0],
        input: inline(8),
        output: inline(8),
    };
    let region = client.region;
    // SAFETY: the port exists.
    let payload = |port| unsafe {
        (&raw mut (*region.port::<AtomicU64>(port).unwrap().1).payload).cast::<PollFd>()
    };
    // Asks until the answer is something else than to ask again.
    let insist = |client: &mut Client, op: Op, request| loop {
        let tag = client.start(SPARE, op as u16, request);
        match client.finish(SPARE, tag) {
            Err(Reply::RETRY) => std::thread::sleep(Duration::from_millis(1)),
            result => return result,
        }
    };
    let collect = |ticket: u16, output| Request {
        args: [ticket.into(), 0, 0, 0],
        output,
        ..Request::default()
    };

    const SPARE: u16 = 704;
    // SAFETY: no port is in use.
    (0..=SPARE).for_each(|port| unsafe { payload(port).write(entry) });
    let tags: Vec<u16> = (0..SPARE)
        .map(|port| client.start(port, Op::Poll as u16, poll))
        .collect();
    let polling = Reply::ticket(insist(&mut client, Op::Poll, poll).unwrap_err()).unwrap();
    let tag = client.start(SPARE, Op::Collect as u16, collect(polling, inline(8)));
    assert_eq!(client.finish(SPARE, tag), Err(Reply::RETRY));

    let write = Request {
        args: [writer, 0, 0, 0],
        input: inline(1),
        ..Request::default()
    };
    let writing = Reply::ticket(insist(&mut client, Op::Write, write).unwrap_err()).unwrap();
    assert_eq!(
        insist(&mut client, Op::Collect, collect(writing, inline(0))),
        Ok(1)
    );
    assert!((0..SPARE).all(|port| client.finish(port, tags[usize::from(port)]) == Ok(8)));
    assert_eq!(
        insist(&mut client, Op::Collect, collect(polling, inline(8))),
        Ok(8)
    );
    // SAFETY: the call has ended.
    assert_eq!(unsafe { payload(SPARE).read() }.revents, POLLIN);
    for ticket in [polling, 9999] {
        assert_eq!(
            insist(&mut client, Op::Collect, collect(ticket, inline(0))),
            Err(Errno::EINVAL)
        );
    }
}

#[test]
fn a_call_on_no_port_or_an_unknown_header_ends_the_program() {
    for header in [
        Record::Call(Call {
            op: 0,
            port: OWN_PORT + 1,
            tag: 1,
            has_request: true,
            ..Call::default()
        }),
        Record::Skip { bytes: u32::MAX },
    ] {
        let mut client = Client::new();
        client.push(header);
        assert!(!client.server.drain(None));
        assert!(matches!(
            client.mock.endings.lock().unwrap()[..],
            [Ending::Corrupt]
        ));
    }
}

#[test]
fn text_before_an_unknown_header_is_written() {
    let (program, file) = (Program::new(), tempfile::NamedTempFile::new().unwrap());
    program.value(Op::Close, &[1], b"").unwrap();
    assert_eq!(program.open(file.path(), O_WRONLY), Ok(1));
    let client = Client::on(program.0);
    let ring = client.region.ring::<AtomicU64>();
    let text = Record::Output {
        stream: Stream::Out,
        bytes: 8,
    };
    // In this order, the server finds both at once.
    ring.publish(text.words(), Record::Skip { bytes: u32::MAX });
    ring.body(0)[0].store(u64::from_ne_bytes(*b"farewell"), Relaxed);
    ring.publish(0, text);
    assert!(!client.server.drain(None));
    assert_eq!(std::fs::read(file.path()).unwrap(), b"farewell");
}

/// The operations here touch nothing outside the mock; `linux.rs` does the same for the rest.
#[test]
fn arbitrary_buffers_are_served_only_if_they_lie_in_the_port_or_the_arena() {
    let edge = |around: u64| {
        (0..9000_u64).prop_map(move |step| around.wrapping_add(step).wrapping_sub(4500))
    };
    let address = prop_oneof![
        Just(0),
        edge(ARENA.start),
        edge(ARENA.start + ARENA.bytes),
        edge(0),
        any::<u64>()
    ];
    let length = prop_oneof![
        0..64_u64,
        edge(4500),
        edge(ARENA.bytes),
        edge(0),
        any::<u64>()
    ];
    let spans = (address, length).prop_map(|(address, length)| Span { address, length });
    let ops = prop_oneof![4 => Just(Op::User as u16), 1 => Just(Op::Read as u16), 1 => Just(Op::WriteAt as u16), 1 => 2000..4096_u16];
    let is_valid = |span: Span| match span.address {
        0 => span.length <= INLINE_BYTES as u64,
        start => {
            start >= ARENA.start
                && u128::from(start) + u128::from(span.length)
                    <= u128::from(ARENA.start + ARENA.bytes)
        }
    };
    let client = std::cell::RefCell::new(Client::new());
    let config = Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(
        &(ops, 3..u64::MAX, spans.clone(), spans),
        |(op, descriptor, input, output)| {
            let result = client.borrow_mut().call(
                op,
                Request {
                    args: [descriptor, 0, 0, 0],
                    input,
                    output,
                },
            );
            match Op::from_number(op) {
                None => prop_assert_eq!(result, Err(Errno::ENOSYS)),
                _ if !is_valid(input) || !is_valid(output) => {
                    prop_assert_eq!(result, Err(Errno::EFAULT))
                }
                Some(Op::User) => prop_assert_eq!(result, Ok(input.length.min(output.length))),
                Some(_) => {
                    prop_assert!(result == Err(Errno::EBADF) || result == Err(Errno::EINVAL))
                }
            }
            Ok(())
        },
    );
    outcome.unwrap();
}

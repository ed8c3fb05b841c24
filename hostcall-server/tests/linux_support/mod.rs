//! Short forms of the calls that the tests of `Linux` make.

#![allow(dead_code, reason = "each test program uses some of these")]

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gpustd_hostcall_protocol::os::Record;
use gpustd_hostcall_protocol::os::fs::CWD;
use gpustd_hostcall_protocol::os::net::{AF_INET, Address};
use gpustd_hostcall_protocol::{Errno, Op};
use gpustd_hostcall_server::{Linux, Process};

pub struct Program(pub Linux);

pub fn padded(args: &[u64]) -> [u64; 4] {
    std::array::from_fn(|index| args.get(index).copied().unwrap_or(0))
}

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// 127.0.0.1, with a port that Linux picks.
pub const LOOPBACK: [u8; 16] = [2, 0, 0, 0, 127, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0];

impl Program {
    pub fn new() -> Program {
        Program(Linux::new(Process::default()))
    }

    pub fn value(&self, op: Op, args: &[u64], input: &[u8]) -> Result<u64, Errno> {
        let value = self.0.serve(op, padded(args), input, &mut [])?;
        Ok(value as u64)
    }

    pub fn output(&self, op: Op, args: &[u64], input: &[u8]) -> Result<Vec<u8>, Errno> {
        let mut output = vec![0; 1 << 16];
        let length = self.0.serve(op, padded(args), input, &mut output)?;
        output.truncate(length);
        Ok(output)
    }

    pub fn record<T: Record>(&self, op: Op, args: &[u64], input: &[u8]) -> Result<T, Errno> {
        let output = self.output(op, args, input)?;
        assert_eq!(output.len(), T::SIZE);
        Ok(T::split_from(&output).unwrap().0)
    }

    pub fn open(&self, path: &Path, flags: u32) -> Result<u64, Errno> {
        self.value(Op::Open, &[CWD, flags.into(), 0o600], bytes(path))
    }

    pub fn pipe(&self) -> [u64; 2] {
        let ends: [i32; 2] = self.record(Op::Pipe, &[], b"").unwrap();
        ends.map(|fd| fd as u64)
    }

    pub fn socket(&self, kind: i32) -> u64 {
        self.value(Op::Socket, &[AF_INET as u64, kind as u64], b"")
            .unwrap()
    }

    /// A socket bound to the loopback interface, and its address.
    pub fn bound(&self, kind: i32) -> (u64, Vec<u8>) {
        let fd = self.socket(kind);
        self.value(Op::Bind, &[fd], &LOOPBACK).unwrap();
        let address: Address = self.record(Op::LocalAddress, &[fd], b"").unwrap();
        (fd, address.bytes[..address.length as usize].to_vec())
    }
}

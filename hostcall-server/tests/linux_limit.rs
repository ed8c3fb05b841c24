//! A program of its own, since it changes the limit of the whole process.

mod linux_support;

use linux_support::Program;
use rustix::process::{Resource, getrlimit, setrlimit};

#[test]
fn the_soft_limit_on_open_files_is_lifted_only_when_it_nears() {
    let mut limit = getrlimit(Resource::Nofile);
    let hard = limit.maximum.unwrap_or(u64::MAX);
    limit.current = Some(hard.min(1024));
    setrlimit(Resource::Nofile, limit).unwrap();

    let program = Program::new();
    program.pipe();
    assert_eq!(getrlimit(Resource::Nofile).current, limit.current);

    let wanted = hard.min(4096) - 64;
    while program.pipe()[1] < wanted {}
    assert_eq!(getrlimit(Resource::Nofile).current, limit.maximum);
}

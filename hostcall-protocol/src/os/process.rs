//! Child processes.

use super::record;

/// The child's stream is `/dev/null`.
pub const STDIO_NULL: i32 = -1;
/// The child's stream is a new pipe, whose other end the program gets.
pub const STDIO_PIPE: i32 = -2;
/// The child's stream is the program's own stream of that number.
pub const STDIO_INHERIT: i32 = -3;

/// The child starts from an empty environment.
pub const SPAWN_CLEAR_ENV: u32 = 1;
/// The list names the child's working directory.
pub const SPAWN_SET_DIR: u32 = 2;

pub const SIGKILL: u64 = 9;

record! {
    /// How to start a child.
    ///
    /// A list follows: the program, the working directory if [`SPAWN_SET_DIR`] is set, the
    /// arguments, then changes to the environment (`NAME=value` to set, `NAME` to remove).
    Spawn {
        /// Standard input, output and error: a descriptor or a `STDIO_*` constant.
        stdio: [i32; 3],
        flags: u32,
        /// How many arguments there are, not counting the program.
        arguments: u32,
    }
}

record! {
    /// A child that started.
    Spawned {
        pid: u32,
        /// The program's end of each stream that was [`STDIO_PIPE`]; -1 for the others.
        pipes: [i32; 3],
    }
}

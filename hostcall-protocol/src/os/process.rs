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
/// [`Spawn::uid`] applies.
pub const SPAWN_SET_UID: u32 = 4;
/// [`Spawn::gid`] applies.
pub const SPAWN_SET_GID: u32 = 8;
/// [`Spawn::process_group`] applies.
pub const SPAWN_SET_GROUP: u32 = 16;

pub const SIGKILL: u64 = 9;

record! {
    /// How to start a child.
    ///
    /// A list follows: the program, the working directory if [`SPAWN_SET_DIR`] is set, the
    /// arguments, then changes to the environment. A change is two items: the name, then `=` and
    /// the value, or nothing to remove it.
    Spawn {
        /// Standard input, output and error: a descriptor or a `STDIO_*` constant.
        stdio: [i32; 3],
        flags: u32,
        /// How many arguments there are, counting the name that the child sees as its own.
        arguments: u32,
        uid: u32,
        gid: u32,
        process_group: i32,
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

//! POSIX threads. They are the runtime's, as std's are, so either kind can be joined as the other.

mod keys;
mod locks;
mod signalling;
mod threads;

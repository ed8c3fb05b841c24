//! Async on the device: an executor, timers, files and sockets. It also works in a native build.
//!
//! ```
//! use std::time::Duration;
//! use gpustd::task;
//!
//! let tasks = [1, 2, 3].map(|n| {
//!     task::spawn(async move {
//!         task::sleep(Duration::from_millis(n)).await;
//!         n * n
//!     })
//! });
//! assert_eq!(tasks.map(task::block_on), [1, 4, 9]);
//! ```
//!
//! Nothing needs to be set up, and the futures work under any executor. Threads to serve them start
//! when first needed. Any future here may be dropped or forgotten at any time, as the host never uses
//! a buffer that a future has borrowed.
//!
//! On the lanes of a kernel, the futures need no thread: each lane does its own waiting. [`Warp`] lets
//! the lanes of a warp wait together and share a hostcall.

mod block_on;
mod file;
mod net;
mod pool;
mod reactor;
mod spawn;
#[cfg_attr(target_os = "cuda", path = "on_device.rs")]
#[cfg_attr(not(target_os = "cuda"), path = "on_host.rs")]
mod system;
mod timer;
mod warp;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

pub use block_on::block_on;
pub use file::File;
pub use net::{TcpListener, TcpStream, UdpSocket};
pub use spawn::{JoinHandle, spawn, spawn_blocking, yield_now};
pub use timer::{sleep, timeout};
pub use warp::Warp;

/// Every lock here guards data that is whole between statements, so a panic elsewhere does not matter.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits where no thread will call the waker: on a lane, whose grid may leave no room for one, or
/// when no more threads can start.
fn ask_again<T>(context: &Context<'_>) -> Poll<T> {
    std::thread::sleep(Duration::from_micros(20));
    context.waker().wake_by_ref();
    Poll::Pending
}

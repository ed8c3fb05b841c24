//! A web server that knows nothing of GPUs. tokio's workers are GPU threads, and rayon's closure runs on lanes.
//!
//! ```text
//! cargo gpustd run --release -- 127.0.0.1:3000
//! curl http://127.0.0.1:3000/primes/1000000
//! ```
//!
//! Ctrl-C lets the requests in progress finish, and then stops it.
//@ profile: release
//@ args: 127.0.0.1:0
//@ step: await Press Ctrl-C
//@ step: kill SIGINT
//@ stdout: Stopped.

use std::io;

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use rayon::prelude::*;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

const LARGEST_LIMIT: u32 = 100_000_000;

fn is_prime(number: u32) -> bool {
    number >= 2 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

async fn count_primes(Path(limit): Path<u32>) -> Result<String, (StatusCode, String)> {
    if limit > LARGEST_LIMIT {
        return Err((
            StatusCode::BAD_REQUEST,
            format!("the limit is at most {LARGEST_LIMIT}\n"),
        ));
    }
    let count = move || {
        (0..limit)
            .into_par_iter()
            .filter(|&number| is_prime(number))
            .count()
    };
    match tokio::task::spawn_blocking(count).await {
        Ok(count) => Ok(format!("{count} primes below {limit}\n")),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}

async fn serve(address: &str) -> io::Result<()> {
    let routes: Router = Router::new()
        .route("/", get(async || "Try /primes/1000000\n"))
        .route("/primes/{limit}", get(count_primes));
    let listener: TcpListener = TcpListener::bind(address).await?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    eprintln!("Listening on http://{}", listener.local_addr()?);
    println!("Press Ctrl-C to stop.");
    axum::serve(listener, routes)
        .with_graceful_shutdown(async move { _ = interrupts.recv().await })
        .await?;
    println!("Stopped.");
    Ok(())
}

fn main() -> io::Result<()> {
    let address: String = std::env::args()
        .nth(1)
        .unwrap_or("127.0.0.1:3000".to_owned());
    tokio::runtime::Builder::new_multi_thread()
        // rayon runs four calls on lanes at a time.
        .max_blocking_threads(4)
        .enable_all()
        .build()?
        .block_on(serve(&address))
}

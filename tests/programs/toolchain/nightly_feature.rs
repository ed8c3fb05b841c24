//! The compiler is not a nightly one for users' crates.
//@ profile: release
//@ build-error: not in the list of allowed features

#![feature(never_type)]

fn main() {}

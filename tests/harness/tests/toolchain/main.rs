//! Tests of the commands that a user types, against the installation in `$GPUSTD_HOME`.

mod cargo;
mod cargo_test;
mod crates;
mod driver;
mod gdb;
mod machine_code;
mod package;
mod profile;
mod ranks;
mod rayon;
mod setup;
mod suites;
mod support;

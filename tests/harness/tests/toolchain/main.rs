//! Tests of the commands that a user types, against the installation in `$GPUSTD_HOME`.

mod cargo;
mod driver;
mod ranks;
mod setup;
mod support;

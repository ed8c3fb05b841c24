#!/bin/sh
# The same as `cargo xtask rust-suites`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" rust-suites "$@"

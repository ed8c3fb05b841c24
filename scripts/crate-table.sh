#!/bin/sh
# The same as `cargo xtask crate-table`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" crate-table "$@"

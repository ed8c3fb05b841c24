#!/bin/sh
# The same as `cargo xtask package`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" package "$@"

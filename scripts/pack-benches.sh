#!/bin/sh
# The same as `cargo xtask pack-benches`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" pack-benches "$@"

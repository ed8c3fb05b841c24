#!/bin/sh
# The same as `cargo xtask build-sysroot`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" build-sysroot "$@"

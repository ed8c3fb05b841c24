#!/bin/sh
# The same as `cargo xtask setup`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" setup "$@"

#!/bin/sh
# The same as `cargo xtask edit-patches`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" edit-patches "$@"

#!/bin/sh
# The same as `cargo xtask install-tools`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" install-tools "$@"

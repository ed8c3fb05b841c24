#!/bin/sh
# The same as `cargo xtask pack-tests`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" pack-tests "$@"

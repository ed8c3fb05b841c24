#!/bin/sh
# The same as `cargo xtask pack-host-tests`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" pack-host-tests "$@"

#!/bin/sh
# The same as `cargo xtask rayon-suite`, from any folder. See --help.
exec "$(dirname "$0")/lib/xtask.sh" rayon-suite "$@"

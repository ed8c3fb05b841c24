#!/usr/bin/env bash
# Runs xtask with the pinned toolchain. It builds it first, unless this is a package, which brings it.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/common.sh"

command -v cc >/dev/null || die "cc is not installed" "Rust needs a C compiler to link host programs. Install gcc or clang."
find_toolchain
program=$checkout/prebuilt/xtask
if [ ! -e "$program" ]; then
    program=$target_dir/release/xtask
    [ -e "$program" ] || note "Building the program that installs and packs gpustd"
    (cd "$checkout" && pinned_cargo build --quiet --release --package xtask --target-dir "$target_dir")
fi
CARGO=$toolchain/bin/cargo exec "$program" --checkout "$checkout" "$@"

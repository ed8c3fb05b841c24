#!/usr/bin/env bash
# usage: pack-host-tests.sh DIR [--debug]
# Packs the host programs of examples/host and the tests of tests/host into DIR, with kernels built by
# the toolchain in $GPUSTD_HOME. DIR/run-host-tests then runs them on a machine that has only the
# NVIDIA driver and, for one test, cuBLAS. --debug builds faster, and leaves out the timing.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

case "$#:${2-}" in
1:) options=(--release) ;;
2:--debug) options=() ;;
*) die "usage: pack-host-tests.sh DIR [--debug]" ;;
esac

find_toolchain
mkdir -p "$1/examples" "$1/foreign"
cp "$checkout"/examples/host/link-cuda/src/smooth.{cu,ptx} "$1/foreign"
built=$(GPUSTD_HOME=$home pinned_cargo build --manifest-path "$checkout/examples/host/Cargo.toml" \
    --target-dir "$target_dir" "${options[@]}" --workspace --features gpustd-host-tests/cudarc \
    --bins --test kernels --message-format json-render-diagnostics) || die "the host programs did not compile"
sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' <<<"$built" | while read -r program; do
    case $program in
    */deps/kernels-*) cp "$program" "$1/kernels" ;;
    *) cp "$program" "$1/examples/" ;;
    esac
done
cp "$checkout/scripts/run-host-tests.sh" "$1/run-host-tests"
if [ $# -eq 1 ]; then touch "$1/optimised"; else rm -f "$1/optimised"; fi

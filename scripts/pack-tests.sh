#!/usr/bin/env bash
# usage: pack-tests.sh DIR [FILTER...] [--with-cpu]
# Packs the tests into DIR, built by the toolchain in $GPUSTD_HOME. DIR/run-tests then runs them on
# a machine that has only the NVIDIA driver.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

find_toolchain
pinned_cargo build --quiet --release --manifest-path "$checkout/Cargo.toml" --package gpustd-tests \
    --package gpustd-fuzz --target-dir "$target_dir"
"$target_dir/release/gpustd-fuzz" corpus "$target_dir/corpus"
exec "$target_dir/release/pack-tests" --target-dir "$target_dir/programs" \
    --programs "$checkout/tests/programs" --programs "$checkout/examples" --programs "$target_dir/corpus" "$@"

#!/usr/bin/env bash
# usage: benches.sh DIR
# Tests log-stats natively and on the cpu device, and runs the runtime's benchmarks there with tiny
# inputs, packed into DIR. gpustd must be installed in $GPUSTD_HOME.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

[ $# -eq 1 ] || die "name the folder to pack into" "usage: benches.sh DIR"
dir=$(realpath -m -- "$1")
find_toolchain
"$checkout/scripts/pack-benches.sh" "$dir" runtime log-stats parallel --with-cpu
"$dir/run-benches" --device cpu --tiny --scratch "$dir" \
    hostcall println alloc alloc_ spawn file copy par_call sort scan filter group_by jsonl jsonl_ readme heap_churn

test_log_stats() {
    pinned_cargo test --quiet --release --locked --test cli --target-dir "$target_dir/benches" \
        --manifest-path "$checkout/examples/log-stats/Cargo.toml"
}
test_log_stats
PATH=$dir:$PATH GPUSTD_DEVICE=cpu LOG_STATS_IMAGE=$dir/log-stats.gpu test_log_stats

#!/usr/bin/env bash
# usage: benches.sh DIR BUILD-DIR
# Tests log-stats natively and on the cpu device, and runs the runtime's benchmarks there with tiny
# inputs, packed into DIR. It builds the others in BUILD-DIR, but for the networks', which nn.sh builds.
# gpustd must be installed in $GPUSTD_HOME.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

[ $# -eq 2 ] || die "name two folders" "usage: benches.sh DIR BUILD-DIR"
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

# Unoptimised, which saves minutes.
for name in kernels tiles queue; do
    pinned_cargo build --quiet --locked --manifest-path "$checkout/benches/$name/Cargo.toml" --target-dir "$2"
done
for name in rayon load; do
    CARGO_PROFILE_DEV_DEBUG=0 RUSTFLAGS=-Clink-arg=--no-cpu "$home/bin/cargo-gpustd" build --quiet --locked \
        --manifest-path "$checkout/benches/$name/Cargo.toml" --target-dir "$2"
done

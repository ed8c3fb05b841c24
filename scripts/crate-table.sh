#!/usr/bin/env bash
# usage: crate-table.sh DIR [--with-cpu] [FILTER...]
# Builds the programs that use unmodified crates, natively and for the GPU, into DIR. On a machine
# with only the NVIDIA driver, DIR/table.sh then runs them and prints the table in docs/crates.md.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

[[ ${1:--} != -* ]] || die "name the folder to build into" "usage: crate-table.sh DIR [--with-cpu] [FILTER...]"
out=$1
shift
[[ " $* " == *" "[!-\ ]* ]] || set -- "$@" .release
groups=("$checkout/tests/programs/crates" "$checkout/tests/compatibility")

find_toolchain
pinned_cargo build --quiet --release --manifest-path "$checkout/Cargo.toml" --package gpustd-tests \
    --target-dir "$target_dir"
# A program that does not build is a row of the table too.
status=0
"$target_dir/release/pack-tests" --target-dir "$target_dir/programs" \
    --programs "${groups[0]}" --programs "${groups[1]}" "$out" "$@" || status=1

for group in "${groups[@]}"; do
    for project in "$group"/*; do
        pinned_cargo tree --quiet --depth 1 --prefix none --edges normal --manifest-path "$project/Cargo.toml" |
            awk -v test="${group##*/}/${project##*/}" 'NR > 1 { print $1, substr($2, 2), test }'
    done
done | LC_ALL=C sort >"$out/crates.txt"
cp "$checkout/scripts/lib/crate-table-run.sh" "$out/table.sh"
exit $status

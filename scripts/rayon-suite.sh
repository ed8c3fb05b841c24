#!/usr/bin/env bash
# usage: rayon-suite.sh DIR [--with-cpu] [CARGO-TEST-OPTION...]
# Fetches rayon and builds its own tests into DIR, with the toolchain in $GPUSTD_HOME. DIR/run.sh then
# runs them on a machine that has only the NVIDIA driver. See docs/rayon.md.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

version=1.12.0

[[ ${1:--} != -* ]] ||
    die "name the folder to build into" "usage: rayon-suite.sh DIR [--with-cpu] [CARGO-TEST-OPTION...]"
out=$1 flags=-Clink-arg=--no-cpu
shift
[ "${1:-}" != --with-cpu ] || { flags='' && shift; }
[ $# -gt 0 ] || set -- --tests

find_toolchain
work=$target_dir/rayon-suite
package=$work/vendor/rayon-$version
if [ ! -d "$package" ]; then
    mkdir -p "$work/src"
    touch "$work/src/lib.rs"
    printf '[workspace]\n[package]\nname = "fetch"\nedition = "2024"\n[dependencies]\nrayon = "=%s"\n' \
        "$version" >"$work/Cargo.toml"
    pinned_cargo vendor --quiet --versioned-dirs --manifest-path "$work/Cargo.toml" "$work/vendor" >/dev/null
    echo '[workspace]' >>"$package/Cargo.toml"
fi

# Its tests check for overflows and count on debug assertions, but are too slow unoptimised.
log=$(CARGO_PROFILE_TEST_OPT_LEVEL=1 CARGO_PROFILE_TEST_DEBUG=0 RUSTFLAGS="$flags --cap-lints=allow" \
    "$home/bin/cargo-gpustd" test --no-run --color never --manifest-path "$package/Cargo.toml" \
    --target-dir "$work/target" "$@" 2>&1) || die "rayon's tests did not build" "$log"
mkdir -p "$out"
sed -n 's/^ *Executable .*(\(.*\.gpu\))$/\1/p' <<<"$log" | while read -r image; do
    name=${image##*/}
    cp "$image" "$out/${name%-*}.gpu"
done
cp "$home/bin/gpustd-run" "$out"
cp "$checkout/scripts/lib/rayon-suite-run.sh" "$out/run.sh"

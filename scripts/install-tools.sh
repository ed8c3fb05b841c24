#!/usr/bin/env bash
# Builds the host programs and installs them in $GPUSTD_HOME/bin. With package names as arguments,
# only those are built.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

declare -A binaries=(
    [gpustd-driver]=gpustd-rustc
    [gpustd-linker]=gpustd-link
    [gpustd-launcher]=gpustd-run
    [gpustd-cargo]=cargo-gpustd
)
[ $# -gt 0 ] || set -- "${!binaries[@]}"
for package; do
    [ -v "binaries[$package]" ] || die "$package is not one of: ${!binaries[*]}"
done

find_toolchain
claim_home
(cd "$checkout" && pinned_cargo build --release --target-dir "$target_dir" "${@/#/--package=}") ||
    die "the tools did not compile"

mkdir -p "$home/bin" "$home/libexec" "$home/cache"
for package; do
    built=$target_dir/release/${binaries[$package]}
    installed=$home/bin/${binaries[$package]}
    # A rename replaces a program even while it runs, and never leaves half of one.
    cmp -s "$built" "$installed" || { cp "$built" "$installed.new" && mv "$installed.new" "$installed"; }
done
ln -sfn "$toolchain" "$home/toolchain"
for name in rustc rustdoc clippy-driver cc; do
    ln -sfn ../bin/gpustd-rustc "$home/libexec/$name"
done

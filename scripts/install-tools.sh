#!/usr/bin/env bash
# Builds the host programs and installs them in $GPUSTD_HOME/bin. With package names as arguments,
# only those are built.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

declare -A binaries=(
    [gpustd-driver]=gpustd-rustc
    [gpustd-linker]=gpustd-link
    [gpustd-assembler]=gpustd-assemble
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

for package; do
    install_program "$target_dir/release/${binaries[$package]}"
done
link_toolchain

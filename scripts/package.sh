#!/usr/bin/env bash
# Makes an archive that installs gpustd with no build and no rust-src. See docs/install.md.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/sources.sh
source "$checkout/scripts/lib/sources.sh"

usage="usage: package.sh [DIR]
Packs this checkout and what setup.sh --std built from it into DIR (default: dist), and prints the
archive's path."

case $#:${1:-} in
    1:-h | 1:--help) echo "$usage" && exit ;;
    0: | 1:[!-]*) ;;
    *) die "expected at most a folder" "$usage" ;;
esac

require_current_home
compgen -G "$home/sysroot/lib/rustlib/$target/lib/libstd-*" >/dev/null ||
    die "$home has only core and alloc" "Run: scripts/setup.sh --std"

version=$("$home/bin/cargo-gpustd" --version)
name=gpustd-${version##* }-$(uname -m)-linux
out=$(realpath -m -- "${1:-$checkout/dist}")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

copy_sources "$stage/$name" "${installed_sources[@]}" rust-toolchain.toml scripts docs examples/hello-gpu \
    README.md LICENSE-APACHE LICENSE-MIT
mkdir -p "$stage/$name/prebuilt" "$out"
cp -R "$home/bin" "$home/sysroot" "$home/installed" "$stage/$name/prebuilt"
tar --create --gzip --owner 0 --group 0 --directory "$stage" "$name" >"$out/$name.tar.gz"
echo "$out/$name.tar.gz"

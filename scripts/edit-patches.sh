#!/usr/bin/env bash
# Lets patched-std/patches be edited as source files.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/rust-src.sh
source "$checkout/scripts/lib/rust-src.sh"

usage="usage: edit-patches.sh open|save DIR
  open  makes DIR/library: upstream's library with the patches applied
  save  rewrites the patches from DIR/library"

export LC_ALL=C
patches=("$checkout"/patched-std/patches/*.patch)

open_tree() {
    local file
    [ ! -e "$1/library" ] || die "$1/library exists" "Name a new folder."
    mkdir -p "$1"
    cp -R "$rust_src" "$1/library"
    for file in "${patches[@]}"; do
        patch --directory "$1" -p1 --quiet --batch --forward --no-backup-if-mismatch <"$file" ||
            die "$file does not apply to rust-src $rust_version"
    done
}

# The files that these patches change, relative to the library.
files_of() {
    sed -n 's|^+++ b/library/||p' "$@"
}

save_tree() {
    local file name text strays
    [ -d "$1/library" ] || die "$1/library does not exist" "Make it with: $0 open $1"
    strays=$(cd "$1/library" && find . -type f -printf '%P\n' | sort |
        comm -23 - <(files_of "${patches[@]}" | sort) |
        while read -r name; do cmp -s "$name" "$rust_src/$name" || echo "$name"; done)
    [ -z "$strays" ] || die "no patch covers these changed files:" "$strays" \
        "Add a line '+++ b/library/FILE' to the patch that should, or put a new file in patched-std/library."
    for file in "${patches[@]}"; do
        text=$(
            sed '/^\(--- a\|+++ b\)\/library\//,$d' "$file"
            files_of "$file" | sort | while read -r name; do
                diff -uN --label "a/library/$name" --label "b/library/$name" \
                    "$rust_src/$name" "$1/library/$name" || [ $? -eq 1 ]
            done
        )
        printf '%s\n' "$text" >"$file"
    done
}

case $#:${1:-} in
    1:-h | 1:--help) echo "$usage" && exit ;;
    2:open | 2:save) ;;
    *) die "expected a command and a folder" "$usage" ;;
esac

need patch "Install it with your system's package manager."
find_toolchain
claim_home
fetch_rust_src
"$1_tree" "$2"

#!/usr/bin/env bash
# Installs gpustd from a package or a git URL, and keeps no checkout. This file needs no other, so
# it may be copied anywhere. See docs/install.md.
set -euo pipefail

usage="usage: install.sh --package FILE.tar.gz
       install.sh --git URL [BRANCH | TAG]
It installs into \$GPUSTD_HOME (default ~/.gpustd), as scripts/setup.sh --std does."

die() {
    printf 'error: %s\n%s\n' "$1" "$2" >&2
    exit 1
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

case $#:${1:-} in
    1:-h | 1:--help) echo "$usage" && exit ;;
    2:--package)
        tar --extract --gzip --no-same-owner --strip-components 1 --directory "$scratch" <"$2" ||
            die "cannot unpack $2" "Name an archive that scripts/package.sh made."
        ;;
    2:--git | 3:--git)
        command -v git >/dev/null || die "git is not installed" "Install it, or use --package."
        git clone --quiet --depth 1 ${3:+"--branch=$3"} -- "$2" "$scratch" ||
            die "cannot clone $2" "Check the URL and the branch or tag."
        ;;
    *) die "expected --package or --git, and a source" "$usage" ;;
esac

[ -f "$scratch/scripts/setup.sh" ] && [ -d "$scratch/patched-std" ] ||
    die "$2 does not hold gpustd" "Name gpustd's repository, or a package made from it."
"$scratch/scripts/setup.sh" --std

#!/usr/bin/env bash
# usage: assemblers.sh DIR IMAGE
# Checks how the oldest and newest ptxas assemble the stack switch of IMAGE, a program that recurses.
# It installs them in DIR, and needs target/release/check-stack-switch.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

[ $# -eq 2 ] || die "name a folder and an image" "usage: assemblers.sh DIR IMAGE"
dir=$(realpath -m -- "$1")
image=$2

# That of driver 545, the first that knows sm_120, and the newest.
oldest=12.3 first_for_120=12.8 newest=13.5

# fetch PROGRAM VERSION PACKAGE. conda-forge has fewer releases than PyPI.
fetch() {
    local stage=$dir/stage
    [ ! -x "$dir/$1-$2" ] || return 0
    rm -rf "$stage"
    [ -x "$dir/venv/bin/pip" ] || python3 -m venv "$dir/venv" ||
        die "could not make a Python environment" "Install Python 3 with venv, then run this again."
    "$dir/venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --target "$stage" "$3==$2.*"
    mv "$stage"/nvidia/*/bin/"$1" "$dir/$1-$2"
    rm -rf "$stage"
}
fetch ptxas $oldest nvidia-cuda-nvcc-cu12
fetch ptxas $first_for_120 nvidia-cuda-nvcc-cu12
fetch ptxas $newest nvidia-cuda-nvcc
fetch nvdisasm $newest nvidia-cuda-nvdisasm

# check VERSION IMAGE ARCH...
check() {
    "$target_dir/release/check-stack-switch" --nvdisasm "$dir/nvdisasm-$newest" --ptxas "$dir/ptxas-$1" "${@:2}"
}
check $oldest "$image" sm_{75,80,86,89,90}
check $first_for_120 "$image" sm_120
check $newest "$image" sm_{75,80,86,89,90,120}

# Images of format 1 have the fault, so the check must find it there.
said=$(check $newest "$checkout/image/tests/released/format-1.gpu" sm_90 2>&1) || true
[[ $said == *"the stack pointer is not restored"* ]] || die "the check missed a known fault" "$said"

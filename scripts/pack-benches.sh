#!/usr/bin/env bash
# usage: pack-benches.sh DIR [PART...] [--with-cpu]
# Packs the benchmarks into DIR, built by the toolchain in $GPUSTD_HOME. DIR/run-benches then runs
# them on a machine that has the NVIDIA driver, nvcc and Python 3.10. Naming parts rebuilds only
# those. See benches/README.md.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

all_parts=(runtime log-stats parallel rayon load kernels tiles queue nn)
build=$target_dir/benches
images=$build/$target/release

# native COMMAND FOLDER [OPTION...]
native() {
    CARGO_TARGET_DIR=$build pinned_cargo "$1" --quiet --release --manifest-path "$2/Cargo.toml" "${@:3}"
}

# image FOLDER NAME PACKED-NAME
image() {
    CARGO_TARGET_DIR=$build RUSTFLAGS=$image_flags "$home/bin/cargo-gpustd" build --quiet --release \
        --manifest-path "$1/Cargo.toml"
    cp "$images/$2.gpu" "$dir/$3.gpu"
}

pack_runtime() {
    native build "$checkout/benches/runtime"
    strip -o "$dir/bench-runtime" "$build/release/bench-runtime"
    image "$checkout/benches/runtime" bench-runtime bench-runtime
}

pack_log-stats() {
    native build "$checkout/examples/log-stats" --bins --examples
    strip -o "$dir/log-stats" "$build/release/log-stats"
    strip -o "$dir/generate" "$build/release/examples/generate"
    image "$checkout/examples/log-stats" log-stats log-stats
}

# Its cases on a log need the part log-stats too.
pack_parallel() {
    local name
    native build "$checkout/benches/parallel"
    for name in bench-parallel jsonl_plain readme; do
        strip -o "$dir/$name" "$build/release/$name"
        image "$checkout/benches/parallel" "$name" "$name"
    done
}

pack_rayon() {
    RUSTFLAGS='-Ctarget-cpu=x86-64-v3' native build "$checkout/benches/rayon"
    strip -o "$dir/bench-rayon" "$build/release/bench-rayon"
    image "$checkout/benches/rayon" bench-rayon bench-rayon
}

# The edit is made to a copy, which is built twice in one place as a user's project would be.
pack_load() {
    local copy=$build/load-source
    sync_tree "$checkout/benches/load" "$copy"
    image "$copy" bench-load load_cold
    sed -i '/the edit$/s/then_some(id)/then_some(id * id)/' "$copy/src/main.rs"
    image "$copy" bench-load load_edit
}

pack_kernels() {
    PATH=$home/bin:$PATH native build "$checkout/benches/kernels"
    strip -o "$dir/bench-kernels" "$build/release/bench-kernels"
}

pack_tiles() {
    PATH=$home/bin:$PATH native build "$checkout/benches/tiles"
    strip -o "$dir/bench-tiles" "$build/release/bench-tiles"
}

pack_queue() {
    PATH=$home/bin:$PATH native build "$checkout/benches/queue"
    strip -o "$dir/bench-queue" "$build/release/bench-queue"
    image "$checkout/benches/queue" bench-queue bench-queue
}

pack_nn() {
    local name
    PATH=$home/bin:$PATH native build "$checkout/gpustd-nn" --package={bench-nn,gpt2-inference,mnist-train}
    for name in bench-nn gpt2-inference mnist-train; do
        strip -o "$dir/$name" "$build/release/$name"
    done
    image "$checkout/gpustd-nn/bench" bench-nn bench-nn
}

dir='' image_flags=-Clink-arg=--no-cpu parts=()
for argument; do
    if [ "$argument" = --with-cpu ]; then
        image_flags=
    elif [ -z "$dir" ] && [[ $argument != -* ]]; then
        dir=$(realpath -m -- "$argument")
    elif declare -F "pack_$argument" >/dev/null; then
        parts+=("$argument")
    else
        die "there is no part or option $argument" "The parts are: ${all_parts[*]}"
    fi
done
[ -n "$dir" ] || die "name the folder to pack into" "usage: pack-benches.sh DIR [PART...] [--with-cpu]"
[ ${#parts[@]} -gt 0 ] || parts=("${all_parts[@]}")
[ -x "$home/bin/cargo-gpustd" ] || die "gpustd is not installed in $home" "Run: scripts/setup.sh --std"
need strip "Install binutils."
find_toolchain

mkdir -p "$dir"
cp -r "$checkout"/benches/runner/{run-benches,bench.py,cases.py} "$checkout/benches/baselines" "$dir"
strip -o "$dir/gpustd-run" "$home/bin/gpustd-run"
for part in "${parts[@]}"; do
    note "Packing $part"
    "pack_$part"
done
note "Packed $(du -sh "$dir" | cut -f1) into $dir"

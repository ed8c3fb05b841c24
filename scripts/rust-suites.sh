#!/usr/bin/env bash
# Builds Rust's own test suites for the GPU, from the installed rust-src. See docs/rust-suites.md.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/rust-src.sh
source "$checkout/scripts/lib/rust-src.sh"

usage="usage: rust-suites.sh DIR [--no-cpu] [--run DEVICE] [SUITE | SUITE.SHARD]...
Builds the shards in scripts/rust-suites/shards.txt, or those named, into DIR. DIR/run.sh then runs
them on any machine with bash and the NVIDIA driver.
  --no-cpu      leave out the cpu device's code: half the time to link, and half the size
  --run DEVICE  run them here afterwards, on cuda, cuda:N or cpu"

here=$checkout/scripts/rust-suites
work=$home/build/suites

shard_lines() {
    grep -v '^#' "$here/shards.txt"
}

# keeps MODULE ROOT WANTED: whether the shard with the module list WANTED holds MODULE of ROOT.
keeps() {
    [[ " $3 " != *" $1 "* && " $3 " != *" +$1 "* ]] || return 0
    [[ " $3 " == *" * "* ]] && ! shard_lines | awk -v root="$2" '$2 == root { $1 = $2 = ""; print $0 " " }' |
        grep -F " $1 " >/dev/null
}

# Prints a crate root that makes a module of each wanted file in the folder ROOT.
root_of_folder() {
    local root=$1 wanted=$2 file name
    grep -h '^#!\[feature(' "$rust_src/$root"/*.rs | sort -u | grep -v windows
    for file in "$rust_src/$root"/*.rs; do
        name=$(basename "$file" .rs)
        ! shard_lines | grep -F " $root/$name.rs " >/dev/null || continue
        ! keeps "$name" "$root" "$wanted" || echo "#[path = \"$name.rs\"] mod ${name//-/_};"
    done
}

# Prints the file ROOT less the modules that are not wanted.
root_of_file() {
    local root=$1 wanted=$2 line
    while IFS= read -r line; do
        [[ $line =~ ^mod\ ([a-z_0-9]+)\;$ ]] && ! keeps "${BASH_REMATCH[1]}" "$root" "$wanted" && line=
        printf '%s\n' "$line"
    done <"$rust_src/$root"
}

# Makes a folder of links to the sources with the shard's own root among them, and prints that root.
lay_out() {
    local shard=$1 root=$2 wanted=$3 file=$work/$1/${2%/*}/shard-root.rs
    rm -rf "${work:?}/$shard"
    mkdir "$work/$shard"
    cp -Rs "$rust_src/${root%%/*}" "$work/$shard"
    # alloctests reaches into the source of alloc itself.
    ln -s "$rust_src/alloc" "$work/$shard/alloc"
    if [ -d "$rust_src/$root" ]; then
        file=$work/$shard/$root/shard-root.rs
        root_of_folder "$root" "$wanted" >"$file"
    else
        root_of_file "$root" "$wanted" >"$file"
    fi
    echo "$file"
}

# Prints the name of each test that the crate has on Linux, then `run` or `ignored`. Expanding its
# macros tells that in a fraction of the time that a native build takes.
native_tests() {
    RUSTC_BOOTSTRAP=1 "$toolchain/bin/rustc" "$@" -L "$work/rand/release/deps" -Zunpretty=expanded |
        awk '/rustc_test_marker/ { marked = 1 }
             marked && match($0, /"[^"]*"/) { name = substr($0, RSTART + 1, RLENGTH - 2); marked = 0 }
             name != "" && /^ *ignore: (true|false),/ { print name "\t" (/true/ ? "ignored" : "run"); name = "" }'
}

build_shard() {
    local shard=$1 source flags
    source=$(lay_out "$@")
    # Tests compare `type_name` with the name of their crate.
    local crate=${2%%/*} words word gpu_flags=("${link_flags[@]}")
    case $2 in
        std/tests | std/*/lib.rs) crate=stdtests ;;
        */lib.rs) ;;
        *) crate=$(basename "$2" .rs) ;;
    esac
    read -ra words <<<"$3"
    for word in "${words[@]}"; do
        [[ $word != -* ]] || gpu_flags+=("$word")
    done
    flags=("$source" --crate-name "${crate//-/_}" --test --edition 2024 --cap-lints allow
        --extern rand --extern rand_xorshift "--remap-path-prefix=$work/$shard=library")
    # Its root does not enable this feature, which it uses.
    [ "$shard" != std.sync ] || flags+=('-Zcrate-attr=feature(sync_poison_mod)')
    rm -f "$out/$shard".*
    native_tests "${flags[@]}" >"$out/$shard.native" &&
        GPUSTD_ALL_FEATURES=1 "$home/bin/gpustd-rustc" "${flags[@]}" "${gpu_flags[@]}" --linux=false \
            -Copt-level=2 -L "$work/rand/$target/release/deps" -o "$work/$shard/image.gpu" &&
        mv "$work/$shard/image.gpu" "$out/$shard.gpu"
}

out='' device='' link_flags=() chosen=()
while [ $# -gt 0 ]; do
    case $1 in
        -h | --help) echo "$usage" && exit ;;
        --no-cpu) link_flags+=(-Clink-arg=--no-cpu) ;;
        --run)
            [ $# -gt 1 ] || die "--run needs a device" "$usage"
            device=$2 && shift
            ;;
        -*) die "unknown option $1" "$usage" ;;
        *) if [ -z "$out" ]; then out=$(realpath -m -- "$1"); else chosen+=("$1"); fi ;;
    esac
    shift
done
[ -n "$out" ] || die "name the folder to build into" "$usage"
[ ${#chosen[@]} -gt 0 ] || chosen=(std core alloc)
shards=()
for name in "${chosen[@]}"; do
    found=$(shard_lines | awk -v name="$name" '$1 == name || index($1, name ".") == 1')
    [ -n "$found" ] || die "there is no suite or shard $name" "See $here/shards.txt."
    mapfile -t -O ${#shards[@]} shards <<<"$found"
done

[ -x "$home/bin/gpustd-rustc" ] || die "gpustd is not installed in $home" "Run: scripts/setup.sh --std"
find_toolchain
fetch_rust_src
mkdir -p "$out" "$work"
rand=(build --quiet --release --locked --manifest-path "$here/rand/Cargo.toml" --target-dir "$work/rand")
pinned_cargo "${rand[@]}"
"$home/bin/cargo-gpustd" "${rand[@]}"
cp "$home/bin/gpustd-run" "$here/run.sh" "$here/report.awk" "$here/causes.txt" "$out"

status=0 built=()
for line in "${shards[@]}"; do
    read -r shard root wanted <<<"$line"
    note "Building $shard ($SECONDS s)"
    built+=("$shard")
    build_shard "$shard" "$root" "$wanted" || { note "error: $shard did not build" && status=1; }
done
note "$out holds $(du -sm "$out" | cut -f1) MiB ($SECONDS s)"
[ -z "$device" ] || "$out/run.sh" --device "$device" "${built[@]}" || status=1
exit $status

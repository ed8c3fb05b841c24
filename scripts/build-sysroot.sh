#!/usr/bin/env bash
# Builds Rust's libraries for the GPU and installs them in $GPUSTD_HOME/sysroot.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/rust-src.sh
source "$checkout/scripts/lib/rust-src.sh"

usage="usage: build-sysroot.sh [--std | --quick | --type-check]
  --std         every library (the default)
  --quick       core, alloc and gpu-libc only
  --type-check  compile every library without generating code, and install nothing"

verb=build
packages=(-p sysroot)
case ${1:---std} in
    --std) ;;
    --quick) packages=(-p alloc -p gpustd-libc) ;;
    --type-check) verb=check ;;
    -h | --help) echo "$usage" && exit ;;
    *) die "unknown option $1" "$usage" ;;
esac

build=$home/build
library=$build/library
spec=$checkout/patched-rustc/$target.json

# Upstream's library, then our new files, our patches and the runtime crates.
assemble_library() {
    local stage=$build/stage file
    rm -rf "$stage"
    mkdir "$stage"
    cp -R "$rust_src" "$stage/library"
    if [ -d "$checkout/patched-std/library" ]; then
        cp -R "$checkout/patched-std/library" "$stage"
    fi
    local LC_ALL=C
    for file in "$checkout"/patched-std/patches/*.patch; do
        patch --directory "$stage" -p1 --quiet --batch --forward --no-backup-if-mismatch <"$file" ||
            die "$file does not apply to rust-src $rust_version"
    done
    # These files work as they are on the C library, once their code for Linux is chosen.
    (cd "$stage/library" && xargs sed -i 's/target_os = "linux"/any(&, target_os = "cuda")/g') \
        <"$checkout/patched-std/as-linux.txt"
    cp -R "$checkout/gpu-libc/c/src" "$stage/library/gpustd-c"
    cp -R "$checkout/gpu-libc/src" "$stage/library/gpustd-libc"
    cp -R "$checkout/rayon-engine/src" "$stage/library/gpustd-rayon"
    cp -R "$checkout/hostcall-protocol/src" "$stage/library/gpustd-hostcall-protocol"
    sync_tree "$stage/library" "$library"
    rm -rf "$stage"
}

# Prints cargo's JSON messages.
compile() {
    local commit registry flags
    commit=$("$toolchain/bin/rustc" -vV | sed -n 's/^commit-hash: //p')
    flags=(
        -Zunstable-options
        # The empty prefix matches the relative paths that cargo passes; later rules win.
        "--remap-path-prefix==/rustc/$commit/library"
        "--remap-path-prefix=$library=/rustc/$commit/library"
    )
    for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
        flags+=("--remap-path-prefix=$registry=/rust/deps")
    done
    # cargo does not notice a change to a target that it knows only by name.
    if ! cmp -s "$spec" "$build/libs/$target.json"; then
        rm -rf "$build/libs"
        mkdir "$build/libs"
        cp "$spec" "$build/libs"
    fi
    cd "$library"
    CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}") \
    RUSTC_BOOTSTRAP=1 RUST_TARGET_PATH=$build/libs CARGO_INCREMENTAL=0 \
        pinned_cargo "$verb" "${packages[@]}" --locked --profile gpustd --target "$target" \
        --target-dir "$build/libs" --message-format json-render-diagnostics
}

# Installs the rlibs named in cargo's JSON messages; its folder also holds those of older builds.
install_libraries() {
    local new=$build/sysroot name
    local dir=$new/lib/rustlib/$target
    rm -rf "$new" "$new.old"
    mkdir -p "$dir/lib"
    cp "$spec" "$dir/target.json"
    # For a package asked for by name, only the .rmeta is listed under its hashed name.
    grep -o "/$target/gpustd/deps/lib[^/\"]*\.rmeta" <<<"$1" | while read -r name; do
        cp "$build/libs${name%.rmeta}.rlib" "$dir/lib"
    done
    # cargo-gpustd rebuilds projects when this changes.
    list_files "$dir" | digest >"$new/stamp"
    [ ! -e "$home/sysroot" ] || mv "$home/sysroot" "$new.old"
    mv "$new" "$home/sysroot"
    rm -rf "$new.old"
}

need patch "Install it with your system's package manager."
find_toolchain
claim_home
fetch_rust_src
assemble_library
messages=$(compile) || die "the libraries did not compile"
[ $verb = check ] || install_libraries "$messages"

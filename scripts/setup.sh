#!/usr/bin/env bash
# Installs, checks or removes gpustd. See docs/install.md.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/sources.sh
source "$checkout/scripts/lib/sources.sh"
# shellcheck source=scripts/lib/assembler.sh
source "$checkout/scripts/lib/assembler.sh"

usage="usage: setup.sh --std | --quick | --assembler [VERSION] | --check | --uninstall
  --std        install everything, then build and run hello-gpu
  --quick      install the tools, core and alloc only, then compile a kernel to PTX
  --assembler  add NVIDIA's ptxas and nvlink (default: $default_assembler), for builds with --arch
  --check      say whether the installation is whole and matches this checkout
  --uninstall  remove the installation and its links
It installs into \$GPUSTD_HOME (now $home)."

link_dir=$(realpath -m -- "${CARGO_INSTALL_ROOT:-${CARGO_HOME:-$HOME/.cargo}}/bin")

steps=0
step() {
    steps=$((steps + 1))
    printf '\n[%d/4] %s (%d s)\n' "$steps" "$1" "$SECONDS" >&2
}

copy_crate_sources() {
    local stage=$home/build/src
    rm -rf "$stage"
    copy_sources "$stage" "${crate_sources[@]}"
    sync_tree "$stage" "$home/src"
    rm -rf "$stage"
}

link_programs() {
    local name
    for name in "${programs[@]}"; do
        [ ! -e "$link_dir/$name" ] || [ -L "$link_dir/$name" ] ||
            die "$link_dir/$name exists and is not a link" "Move it away, then run this again."
    done
    mkdir -p "$link_dir"
    grep -qsxF -- "$link_dir" "$home/link-dirs" || echo "$link_dir" >>"$home/link-dirs"
    for name in "${programs[@]}"; do
        ln -sfn "$home/bin/$name" "$link_dir/$name"
    done
}

run_hello() {
    "$home/bin/cargo-gpustd" run --release --manifest-path "$checkout/examples/hello-gpu/Cargo.toml" \
        --target-dir "$home/build/examples" ||
        die "gpustd is installed, but hello-gpu failed" "Run: cargo gpustd doctor"
}

compile_kernel() {
    local out=$home/build/smoke
    rm -rf "$out"
    mkdir "$out"
    "$home/bin/gpustd-rustc" "$checkout/scripts/smoke-kernel.rs" --edition 2024 -O -Cpanic=abort \
        --crate-type cdylib -o "$out/smoke.gpu" || die "the test kernel did not compile"
    "$home/bin/gpustd-run" --emit-ptx "$out" "$out/smoke.gpu" >/dev/null
    grep -q '\.entry squares(' "$out"/*.ptx || die "the test kernel is missing from the PTX in $out"
    note "The kernel's PTX is in $out"
}

build() {
    # shellcheck source=scripts/lib/rust-src.sh
    source "$checkout/scripts/lib/rust-src.sh"
    fetch_rust_src
    rm -f "$home/installed"
    step "Building the tools and the GPU libraries"
    # A pipeline runs both at once and, unlike a background job, lets Ctrl-C reach both.
    "$checkout/scripts/build-sysroot.sh" "$1" | "$checkout/scripts/install-tools.sh"
}

# A package brings what `build` would make.
copy_prebuilt() {
    local name
    [ "$(<"$checkout/prebuilt/installed")" = "$1" ] ||
        die "the sources in $checkout are not those that its prebuilt folder was made from" \
            "Unpack the package again, or clone gpustd to build changed sources."
    rm -f "$home/installed"
    step "Copying the tools and the GPU libraries"
    sync_tree "$checkout/prebuilt/sysroot" "$home/sysroot"
    for name in "${programs[@]}"; do
        install_program "$checkout/prebuilt/bin/$name"
    done
    link_toolchain
}

install() {
    local mode=$1 sources
    step "Checking for Rust $rust_version"
    need cc "Rust needs a C compiler to link host programs. Install gcc or clang."
    find_toolchain
    claim_home
    sources=$(checkout_digest)
    if [ -d "$checkout/prebuilt" ]; then
        copy_prebuilt "$sources"
    else
        build "$mode"
    fi

    step "Linking the tools into $link_dir"
    copy_crate_sources
    link_programs
    echo "$sources" >"$home/installed"

    if [ "$mode" = --std ]; then
        step "Building and running hello-gpu"
        run_hello
    else
        step "Compiling a kernel to PTX"
        compile_kernel
    fi
    note "" "gpustd is installed in $home ($SECONDS s)."
    command -v cargo-gpustd >/dev/null || note "Add $link_dir to your PATH to use it."
}

check() {
    local again="Run: scripts/setup.sh --std" name
    require_current_home
    for name in "${programs[@]}"; do
        [ "$link_dir/$name" -ef "$home/bin/$name" ] ||
            die "$link_dir/$name does not lead to $home/bin/$name" "$again"
    done
    note "$home matches this checkout."
    "$home/bin/cargo-gpustd" doctor
}

uninstall() {
    local dir name
    if [ ! -e "$home/.gpustd-home" ]; then
        note "gpustd is not installed in $home; nothing was removed."
        return
    fi
    claim_home
    touch "$home/link-dirs"
    while IFS= read -r dir; do
        for name in "${programs[@]}"; do
            [ "$(readlink "$dir/$name")" != "$home/bin/$name" ] || rm "$dir/$name"
        done
    done <"$home/link-dirs"
    for name in "${programs[@]}"; do
        rm -f "$home/bin/$name" "$home/bin/$name.new"
    done
    rm -rf "${home:?}"/{assembler,build,cache,libexec,src,sysroot,toolchain,installed,link-dirs,.gpustd-home}
    rmdir "$home/bin" 2>/dev/null || true
    rmdir "$home" 2>/dev/null || note "$home stays, as it holds files that gpustd did not put there."
    note "gpustd is removed."
}

[ $# -eq 1 ] || [ "$#:${1:-}" = 2:--assembler ] || die "give exactly one option" "$usage"
case $1 in
    --std | --quick) install "$1" ;;
    --assembler) install_assembler "${@:2}" ;;
    --check) check ;;
    --uninstall) uninstall ;;
    -h | --help) echo "$usage" ;;
    *) die "unknown option $1" "$usage" ;;
esac

# shellcheck shell=bash
# What every script needs: where things are, messages, and the pinned toolchain.
# shellcheck disable=SC2034 # the variables are for the scripts that source this file

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
home=$(realpath -m -- "${GPUSTD_HOME:-$HOME/.gpustd}")
target_dir=$(realpath -m -- "${CARGO_TARGET_DIR:-$checkout/target}")
target=nvptx64-nvidia-cuda-std
rust_version=$(sed -n 's/^channel = "\(.*\)"$/\1/p' "$checkout/rust-toolchain.toml")
export GPUSTD_HOME=$home

note() {
    printf '%s\n' "$@" >&2
}

# die WHAT [ADVICE...]
die() {
    printf 'error: %s\n' "$1" >&2
    shift
    [ $# -eq 0 ] || printf '  %s\n' "$@" >&2
    exit 1
}

# Sets $toolchain to the folder of the pinned Rust toolchain.
find_toolchain() {
    local rustc
    # As with any Rust command in the checkout, rustup may fetch the release that it pins.
    (cd "$checkout" && env -u RUSTUP_TOOLCHAIN rustc --version >/dev/null) || true
    if rustc=$(RUSTUP_AUTO_INSTALL=0 rustup which --toolchain "$rust_version" rustc 2>/dev/null); then
        toolchain=${rustc%/bin/rustc}
    else
        toolchain=$(cd / && RUSTUP_AUTO_INSTALL=0 rustc --print sysroot 2>/dev/null) || true
    fi
    case $("$toolchain/bin/rustc" --version 2>/dev/null) in
        "rustc $rust_version "*) ;;
        *) die "Rust $rust_version is not installed" "Run: rustup toolchain install $rust_version" ;;
    esac
}

# The pinned cargo, free of settings that are meant for the user's own projects.
pinned_cargo() {
    env -u RUSTFLAGS -u CARGO_BUILD_TARGET -u CARGO_BUILD_BUILD_DIR -u RUSTC_WORKSPACE_WRAPPER \
        RUSTC="$toolchain/bin/rustc" "$toolchain/bin/cargo" "$@"
}

# shellcheck shell=bash
# What every script needs: where things are, messages, and the pinned toolchain.
# shellcheck disable=SC2034 # the variables are for the scripts that source this file

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
home=$(realpath -m -- "${GPUSTD_HOME:-$HOME/.gpustd}")
target_dir=$(realpath -m -- "${CARGO_TARGET_DIR:-$checkout/target}")
target=nvptx64-nvidia-cuda-std
rust_version=$(sed -n 's/^channel = "\(.*\)"$/\1/p' "$checkout/rust-toolchain.toml")
programs=(cargo-gpustd gpustd-rustc gpustd-link gpustd-assemble gpustd-run)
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

# need COMMAND ADVICE
need() {
    command -v "$1" >/dev/null || die "$1 is not installed" "$2"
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

# Creates the home if need be, and holds its lock until this script and its children end.
claim_home() {
    [ "${GPUSTD_CLAIMED_HOME:-}" != "$home" ] || return 0
    if [ ! -e "$home/.gpustd-home" ] && [ -n "$(ls -A "$home" 2>/dev/null)" ]; then
        die "$home holds files that gpustd did not put there" \
            "Set GPUSTD_HOME to a new or empty folder."
    fi
    { mkdir -p "$home" && : >>"$home/.gpustd-home"; } 2>/dev/null ||
        die "cannot write to $home" "Set GPUSTD_HOME to a folder of your own."
    exec 9<"$home/.gpustd-home"
    if ! flock -n 9; then
        note "Waiting for another setup of $home"
        flock 9
    fi
    export GPUSTD_CLAIMED_HOME=$home
}

install_program() {
    local installed=$home/bin/${1##*/}
    mkdir -p "$home/bin"
    # A rename replaces a program even while it runs, and never leaves half of one.
    cmp -s "$1" "$installed" || { cp "$1" "$installed.new" && mv "$installed.new" "$installed"; }
}

# Links the home to $toolchain, and the driver to the names under which cargo starts it.
link_toolchain() {
    local name
    mkdir -p "$home/libexec" "$home/cache"
    ln -sfn "$toolchain" "$home/toolchain"
    for name in rustc rustdoc clippy-driver cc build-script; do
        ln -sfn ../bin/gpustd-rustc "$home/libexec/$name"
    done
}

# Prints the checksum and name of each file under DIR that passes the given find tests.
list_files() {
    local dir=$1
    shift
    (cd "$dir" && find . -type f "$@" -print0 | LC_ALL=C sort -z | xargs -0 -r sha256sum)
}

digest() {
    sha256sum | cut -c1-64
}

# Makes the files of TO equal those of FROM. Only files that differ are written, so cargo, which
# goes by modification times, rebuilds exactly what changed.
sync_tree() {
    local from=$1 to=$2 old new
    mkdir -p "$to"
    old=$(list_files "$to" | LC_ALL=C sort)
    new=$(list_files "$from" | LC_ALL=C sort)
    LC_ALL=C comm -23 <(echo "$old") <(echo "$new") | cut -c67- |
        (cd "$to" && xargs -r -d '\n' rm -f --)
    LC_ALL=C comm -13 <(echo "$old") <(echo "$new") | cut -c67- |
        (cd "$from" && xargs -r -d '\n' cp --parents -t "$to" --)
}

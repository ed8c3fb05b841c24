# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh is sourced first
# Finds the source of Rust's standard library and keeps a checked copy in the home.

rust_src_digest=4994863763bc4dc1caebe70dd185ee04c2f58a938ef45be79643780ed3179753
rust_src=$home/build/rust-src-$rust_version
rust_src_subdir=lib/rustlib/src/rust/library

# Takes the library folder DIR if it is the pinned source. The digest covers files, not an archive,
# so that it holds however they were packaged.
take_rust_src() {
    [ -f "$1/std/Cargo.toml" ] || return 1
    local found
    found=$(list_files "$1" \( -name '*.rs' -o -name '*.md' -o -name 'Cargo.*' \) | digest)
    if [ "$found" != "$rust_src_digest" ]; then
        note "warning: $1 is not the unmodified source of Rust $rust_version"
        return 1
    fi
    rm -rf "$rust_src.new"
    cp -RH "$1" "$rust_src.new" && chmod -R u+w "$rust_src.new" && mv "$rust_src.new" "$rust_src"
}

# A throwaway RUSTUP_HOME leaves the user's toolchains as they are.
rust_src_from_rustup() {
    command -v rustup >/dev/null || return 1
    note "Fetching rust-src with rustup"
    RUSTUP_HOME=$1/rustup rustup toolchain install "$rust_version" --no-self-update \
        --profile minimal --component rust-src &>>"$2" || return 1
    take_rust_src "$1/rustup/toolchains/$rust_version"*"/$rust_src_subdir"
}

rust_src_from_conda() {
    local client
    for client in micromamba mamba conda; do
        command -v "$client" >/dev/null || continue
        note "Fetching rust-src from conda-forge with $client"
        # conda refuses a prefix with a space in it, which the home may have.
        local prefix status=0
        prefix=$(mktemp -d)
        "$client" create --yes --quiet --prefix "$prefix/env" --override-channels \
            --channel conda-forge --no-deps "rust-src=$rust_version" &>>"$1" &&
            take_rust_src "$prefix/env/$rust_src_subdir" || status=1
        rm -rf "$prefix"
        [ $status -ne 0 ] || return 0
    done
    return 1
}

# Makes sure that $rust_src exists.
fetch_rust_src() {
    [ ! -d "$rust_src" ] || return 0
    mkdir -p "$home/build"
    if [ -n "${GPUSTD_RUST_SRC:-}" ]; then
        take_rust_src "$GPUSTD_RUST_SRC" || take_rust_src "$GPUSTD_RUST_SRC/library" ||
            die "GPUSTD_RUST_SRC ($GPUSTD_RUST_SRC) does not hold rust-src $rust_version" \
                "Point it at that component's library folder, or unset it to have the source fetched."
        return
    fi
    local scratch=$home/build/download log=$home/build/download.log status=0
    rm -rf "$scratch" "$log"
    mkdir "$scratch"
    take_rust_src "$toolchain/$rust_src_subdir" || rust_src_from_rustup "$scratch" "$log" ||
        rust_src_from_conda "$log" || status=1
    rm -rf "$scratch"
    [ $status -eq 0 ] || die "rust-src $rust_version is missing and could not be fetched (see $log)" \
        "Do one of these, then run this again:" \
        "- rustup component add rust-src --toolchain $rust_version" \
        "- install micromamba, mamba or conda, so that it can come from conda-forge" \
        "- set GPUSTD_RUST_SRC to the library folder of an unpacked rust-src $rust_version"
}

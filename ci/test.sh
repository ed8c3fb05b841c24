#!/usr/bin/env bash
# usage: test.sh [STAGE...]
# Runs every check that needs no GPU, or only the named stages. All that it installs goes under
# target/ci. See docs/testing.md.
set -euo pipefail
cd "$(dirname "$0")/.."

unset CARGO_TARGET_DIR RUSTUP_TOOLCHAIN
work=$(pwd -P)/target/ci
export CARGO_INCREMENTAL=0 GPUSTD_HOME=$work/home CARGO_INSTALL_ROOT=$work PATH=$work/bin:$PATH
# shellcheck source=scripts/lib/common.sh
source scripts/lib/common.sh

stages=(lint unit install programs fuzz host nn ptx suites benches toolchain)

stage_lint() {
    cargo fmt --all --check
    find benches examples gpu-libc/c gpustd/algorithms gpustd-nn tests/host tests/programs tests/compatibility tests/fuzz/device scripts cargo-gpustd/template patched-rustc/driver/adjustments \
        image/tests/released rayon-engine -name target -prune -o -name '*.rs' -print0 |
        xargs -0 rustfmt --edition 2024 --check
    shellcheck --external-sources .ci/run ci/*.sh scripts/*.sh scripts/*/*.sh
    cargo check --locked --workspace
    cargo clippy --locked --workspace --all-targets --features gpustd-tests/installed -- -D warnings
}

stage_unit() {
    cargo test --locked --workspace
}

stage_install() {
    GPUSTD_DEVICE=cpu scripts/setup.sh --std
    scripts/setup.sh --assembler
    scripts/setup.sh --check
    local manifest
    for manifest in examples/*/Cargo.toml; do
        [ "$manifest" != examples/host/Cargo.toml ] || continue
        cargo-gpustd clippy --manifest-path "$manifest" --target-dir "$work/examples" -- -D warnings
    done
    cargo-gpustd clippy --locked --release --manifest-path gpustd/algorithms/Cargo.toml \
        --target-dir "$work/examples" -- -D warnings
    for manifest in {rayon-engine,gpu-libc/c}/Cargo.toml; do
        GPUSTD_ALL_FEATURES=1 cargo-gpustd clippy --locked --manifest-path "$manifest" \
            --target-dir "$work/examples" -- -D warnings
    done
}

stage_programs() {
    # Unoptimised builds of the other groups would add minutes, and try nothing new of the linker.
    # So would axum, whose calls to Linux the other programs and mio's tests make too.
    scripts/pack-tests.sh "$work/kit" --with-cpu --debug={basics/,codegen/,unwind/} --skip examples/web-server
    "$work/kit/run-tests" --device cpu --jobs "$(nproc)"
}

stage_fuzz() {
    rm -rf "$work/fuzz"
    cargo build --quiet --release --package gpustd-tests --package gpustd-fuzz
    target/release/gpustd-fuzz hunt "$work/fuzz" --device cpu --seed 1 --expressions 400 --programs 24
}

stage_host() {
    local options=(--locked --manifest-path examples/host/Cargo.toml --target-dir "$work/host"
        --workspace --features gpustd-host-tests/cudarc)
    cargo clippy "${options[@]}" --all-targets -- -D warnings
    CARGO_TARGET_DIR=$work/host scripts/pack-host-tests.sh "$work/host-kit" --debug
    "$work/host-kit/run-host-tests" cpu
    cargo test "${options[@]}" --test refused --test guide --test project
}

stage_nn() {
    ci/nn.sh "$work/nn"
}

stage_ptx() {
    # For a virtual GPU ptxas checks the text and makes no code, which is several times quicker.
    target/release/check-ptx "$work/kit" --arch compute_90
    target/release/check-ptx "$work/kit" lanes/par.release lanes/bounds_checks.release
    # The oldest GPU that this ptxas knows.
    target/release/check-ptx "$work/kit" --arch sm_75 basics/hello.release threads/spawn_join.release
    ci/assemblers.sh "$work/assemblers" "$work/kit/codegen/recursion_depth.release.gpu"
}

stage_suites() {
    scripts/rust-suites.sh "$work/suites" --run cpu core.quick std.files
    cargo build --quiet --release --package gpustd-tests --package gpustd-fuzz
    target/release/crate-suites pack "$work/crates" --target-dir target/programs --with-cpu errno mio socket2
    target/release/crate-suites run "$work/crates" --device cpu
}

stage_benches() {
    ci/benches.sh "$work/benches" "$work/host"
}

stage_toolchain() {
    # The test of setup builds the tools there, and need not compile their dependencies again.
    mkdir -p "target/tmp/setup tools"
    [ -d "target/tmp/setup tools/release" ] || cp -Rp target/release "target/tmp/setup tools"
    cargo test --locked --workspace --features gpustd-tests/installed --test toolchain
}

[ $# -gt 0 ] || set -- "${stages[@]}"
for stage; do
    declare -F "stage_$stage" >/dev/null || die "there is no stage $stage" "The stages are: ${stages[*]}"
done

find_toolchain
ci/install-tools.sh "$work"
for stage; do
    printf '\n== %s (%d s)\n' "$stage" "$SECONDS"
    "stage_$stage"
done
printf '\nPassed: %s (%d s)\n' "$*" "$SECONDS"

# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh is sourced first
# Fetching NVIDIA's ptxas and nvlink, with which an image gets machine code.

# Its code needs driver 580 or later. Both conda-forge and PyPI have it.
default_assembler=13.0

# assembler_from_conda VERSION STAGE
assembler_from_conda() {
    local client
    for client in micromamba mamba conda; do
        command -v "$client" >/dev/null || continue
        rm -rf "$2/conda"
        "$client" create --yes --quiet --no-deps --prefix "$2/conda" --override-channels \
            --channel conda-forge "cuda-nvcc-tools=$1" &&
            cp "$2"/conda/bin/{ptxas,nvlink} "$2/new" && return
    done
    return 1
}

# assembler_from_pypi VERSION STAGE. The packages of releases before 13 lack nvlink.
assembler_from_pypi() {
    python3 -m venv "$2/venv" &&
        "$2/venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps \
            --only-binary :all: "nvidia-cuda-nvcc==$1.*" &&
        cp "$2"/venv/lib/python*/site-packages/nvidia/*/bin/{ptxas,nvlink} "$2/new"
}

# install_assembler [VERSION]. A failure leaves the installed one as it is.
install_assembler() {
    local version=${1-$default_assembler} stage=$home/build/assembler log=$home/build/assembler.log
    [[ $version =~ ^[0-9]+\.[0-9]+$ ]] ||
        die "'$version' is not a release of CUDA" "Give two numbers, such as $default_assembler."
    printf '%s\n' 12.3 "$version" | sort --check=quiet --version-sort ||
        die "ptxas $version cannot read gpustd's PTX" "Choose 12.3 or later."
    [ -e "$home/installed" ] || die "gpustd is not installed in $home" "Run: scripts/setup.sh --std"
    claim_home
    if [ "$(cat "$home/assembler/version" 2>/dev/null)" != "$version" ] ||
        [ ! -x "$home/assembler/ptxas" ] || [ ! -x "$home/assembler/nvlink" ]; then
        rm -rf "$stage"
        mkdir -p "$stage/new"
        note "Fetching ptxas and nvlink $version, which NVIDIA's own licence covers"
        if ! { assembler_from_conda "$version" "$stage" || assembler_from_pypi "$version" "$stage"; } >"$log" 2>&1; then
            rm -rf "$stage"
            die "could not fetch ptxas and nvlink $version; $log has the details" \
                "They come from conda-forge, through micromamba, mamba or conda." \
                "From 13.0 on they also come from PyPI, through Python 3 with venv." \
                "Or set GPUSTD_PTXAS to the ptxas of a CUDA toolkit."
        fi
        echo "$version" >"$stage/new/version"
        rm -rf "$home/assembler"
        mv "$stage/new" "$home/assembler"
        rm -rf "$stage"
    fi
    note "ptxas and nvlink $version are installed in $home/assembler."
}

#!/usr/bin/env bash
# usage: run-host-tests [cuda|cuda:N|cpu]
# Runs the programs in the folder that pack-host-tests.sh copied this script to.
set -uo pipefail
cd "$(dirname "$0")" || exit
export GPUSTD_DEVICE=${1-cuda}

failed=()
check() {
    timeout "${TIMEOUT:-120}" "$@" || failed+=("$*")
}

for example in examples/*; do
    check "$example"
done
# One at a time: cuBLAS must not load its code while another test's kernel waits for the host.
check ./kernels --test-threads 1
if [ "$GPUSTD_DEVICE" != cpu ]; then
    skipped=()
    if command -v nvcc >/dev/null; then
        check nvcc -rdc=true -cubin -arch=native foreign/smooth.cu -o foreign/smooth.cubin
        check examples/link-cuda foreign/smooth.cubin
    else
        skipped=(--skip ptx_from_nvcc)
        echo "skipped ptx_from_nvcc and linking a cubin: nvcc is not on the PATH"
    fi
    sed s/smooth/rough/g foreign/smooth.ptx >foreign/rough.ptx
    check grep "Undefined reference to 'smooth'" <(timeout "${TIMEOUT:-120}" examples/link-cuda foreign/rough.ptx 2>&1)
    check ./kernels --test-threads 1 --ignored gpu_only_ "${skipped[@]}"
fi
if [ "$GPUSTD_DEVICE" != cpu ] && [ -e optimised ]; then
    check ./kernels --ignored --nocapture a_launch_costs
else
    echo "skipped the launch's timing: it needs a GPU and an optimised build"
fi

if [ ${#failed[@]} -gt 0 ]; then
    printf 'FAILED: %s\n' "${failed[@]}"
    exit 1
fi
echo "The host programs passed on $GPUSTD_DEVICE."

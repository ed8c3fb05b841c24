#!/usr/bin/env bash
# usage: run.sh [DEVICE]
# Runs the images of rayon's tests that lie beside it, and prints each one's last line.
set -euo pipefail
cd "$(dirname "$0")"

status=0
for image in *.gpu; do
    log=${image%.gpu}.log
    timeout 600 ./gpustd-run --device "${1:-cuda}" "$image" >"$log" 2>&1 || status=1
    printf '%-22s %s\n' "${image%.gpu}" "$(grep '^test result' "$log" || echo "did not end; see $log")"
    grep '^test .*FAILED$' "$log" || true
done
exit $status

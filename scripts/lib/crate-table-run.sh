#!/usr/bin/env bash
# usage: table.sh [OPTIONS OF run-tests]
# scripts/crate-table.sh copies this beside the programs. It runs them, and prints in Markdown how
# each crate fared.
set -euo pipefail
kit=$(dirname "$0")

status=0
log=$("$kit/run-tests" --skip launcher/ "$@") || status=$?
echo "$log" >&2
printf '| crate | version | program | output |\n|---|---|---|---|\n'
awk 'FILENAME == "-" { if ($3 == "s") verdict[$1] = $4; next }
     { result = verdict[$3 ".release"]
       print "| " $1 " | " $2 " | `" $3 "` | " (result == "ok" ? "same as native" : result == "" ? "not run" : "FAILED") " |" }' \
    - "$kit/crates.txt" <<<"$log"
exit "$status"

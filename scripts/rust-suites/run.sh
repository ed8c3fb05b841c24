#!/usr/bin/env bash
# Runs the shards that scripts/rust-suites.sh built into this folder, and prints a report in
# Markdown. It needs only bash, awk and the files beside it.
set -euo pipefail

usage="usage: run.sh [--device DEVICE] [--timeout SECONDS] [--results DIR] [SUITE | SUITE.SHARD]...
  --device   cuda (the default), cuda:N or cpu
  --timeout  fail the running tests when none has ended for this long (default 300)
  --results  where to keep each test's result and output (default: results, beside this script)
It fails if a test did not pass and causes.txt does not say why."

kit=$(cd "$(dirname "$0")" && pwd -P)
device=cuda patience=300 results=$kit/results chosen=()

die() {
    printf 'error: %s\n%s\n' "$1" "$usage" >&2
    exit 2
}

while [ $# -gt 0 ]; do
    case $1 in
        -h | --help) echo "$usage" && exit ;;
        --device | --timeout | --results) [ $# -gt 1 ] || die "$1 needs a value" ;;&
        --device) device=$2 && shift ;;
        --timeout) patience=$2 && shift ;;
        --results) results=$(realpath -m -- "$2") && shift ;;
        -*) die "unknown option $1" ;;
        *) chosen+=("$1") ;;
    esac
    shift
done
[[ $patience =~ ^[1-9][0-9]*$ ]] || die "--timeout takes a number of seconds"

shopt -s nullglob
shards=()
for name in "${chosen[@]:-}"; do
    count=${#shards[@]}
    for file in "$kit"/*.native; do
        shard=$(basename "$file" .native)
        [[ -n $name && $shard != "$name" && $shard != "$name".* ]] || shards+=("$shard")
    done
    [ ${#shards[@]} -gt "$count" ] || die "$kit holds no suite or shard $name"
done

mkdir -p "$results"
scratch=$(mktemp -d)
child=
trap '[ -z "$child" ] || kill -KILL "$child" 2>/dev/null; rm -rf "$scratch"' EXIT
cd "$scratch"
# libtest gives its JSON format only to what it takes for a nightly toolchain.
export RUSTC_BOOTSTRAP=1 GPUSTD_DEVICE=$device
# One GPU thread is slow, so a shard takes as long as its slowest test only if all start at once.
[ "$device" = cpu ] || export RUST_TEST_THREADS=${RUST_TEST_THREADS:-512}

# record NAME OUTCOME [DETAIL]
record() {
    ended[$1]=1
    printf '%s\t%s\t%s\n' "$1" "$2" "${3:-}" >>"$results/$shard.tsv"
}

# Runs the named tests in one process, recording those that end and those that hang.
run_once() {
    local line name events status
    local -A running=()
    exec {events}< <(exec "$kit/gpustd-run" "$kit/$shard.gpu" -Zunstable-options --format json \
        --exact "$@" 2>"$scratch/stderr" </dev/null)
    child=$!
    while status=0 && { IFS= read -r -t "$patience" -u "$events" line || ! status=$?; }; do
        [[ $line =~ \"type\":\ \"test\".*\"name\":\ \"([^\"]*)\" ]] || continue
        name=${BASH_REMATCH[1]}
        case $line in
            *'"event": "started"'*) running[$name]=1 ;;
            *'"event": "ok"'*) record "$name" passed ;;
            *'"event": "ignored"'*) record "$name" skipped 'marked #[ignore]' ;;
            *'"event": "failed"'*) record "$name" failed "${line#*\"failed\", }" ;;
        esac
    done
    exec {events}<&-
    if [ $status -gt 128 ]; then
        kill -KILL "$child"
        for name in "${!running[@]}"; do
            [ -n "${ended[$name]:-}" ] || record "$name" failed "no end after $patience s"
        done
    fi
    wait "$child" 2>/dev/null || true
    child=
    cat "$scratch/stderr" >>"$results/$shard.stderr"
}

# Runs the named tests. After a crash it halves those that are left, until the culprit is alone.
run_tests() {
    local name left=()
    run_once "$@"
    for name; do
        [ -n "${ended[$name]:-}" ] || left+=("$name")
    done
    if [ ${#left[@]} -eq 1 ] && [ $# -eq 1 ]; then
        record "$1" failed "ended the process: $(tail -n 3 "$scratch/stderr" | tr '\n\t' '  ')"
    elif [ ${#left[@]} -gt 0 ]; then
        local half=$(((${#left[@]} + 1) / 2))
        run_tests "${left[@]:0:half}"
        [ ${#left[@]} -eq $half ] || run_tests "${left[@]:half}"
    fi
}

files=()
declare -A ended
for shard in "${shards[@]}"; do
    ended=() start=$SECONDS
    : >"$results/$shard.tsv"
    files+=("$kit/$shard.native" "$results/$shard.tsv")
    # This also has the driver compile the image, which must not count as a hang.
    if "$kit/gpustd-run" "$kit/$shard.gpu" --list >list 2>"$results/$shard.stderr"; then
        loaded=$SECONDS
        mapfile -t names < <(sed -n 's/: \(test\|benchmark\)$//p' list)
        [ ${#names[@]} -eq 0 ] || run_tests "${names[@]}"
        echo "$shard: ${#names[@]} tests, $((loaded - start)) s to load, $((SECONDS - loaded)) s to run" >&2
    else
        reason=$(head -n 3 "$results/$shard.stderr" | tr '\n\t' '  ')
        echo "$shard did not start: $reason" >&2
        while read -r name _; do
            record "$name" failed "the shard did not start: $reason"
        done <"$kit/$shard.native"
    fi
done
awk -F '\t' -v device="$device" -f "$kit/report.awk" "$kit/causes.txt" "${files[@]}"

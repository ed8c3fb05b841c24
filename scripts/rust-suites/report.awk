# Prints run.sh's report from causes.txt, then each shard's .native and .tsv files.

FNR == 1 {
    file = FILENAME
    sub(/.*\//, "", file)
    suite = shard = file
    sub(/\..*/, "", suite)
    sub(/\.[a-z]*$/, "", shard)
}

file == "causes.txt" {
    if ($0 !~ /^(#|$)/) {
        patterns[++causes] = "^(" $1 ")$"
        reasons[causes] = $NF
    }
    next
}

# Only the tests that run on Linux count.
file ~ /\.native$/ && $2 == "run" {
    if (!native[suite]++) suites[++suite_count] = suite
    tests[++test_count] = suite SUBSEP shard SUBSEP $1
}

file ~ /\.tsv$/ {
    outcome[shard, $1] = $2
    detail[shard, $1] = $3
}

function cause(test,    i) {
    for (i = 1; i <= causes; i++)
        if (test ~ patterns[i]) return reasons[i]
    return ""
}

END {
    for (t = 1; t <= test_count; t++) {
        split(tests[t], part, SUBSEP)
        key = part[2] SUBSEP part[3]
        result = key in outcome ? outcome[key] : "skipped"
        total[part[1], result]++
        if (result == "passed") continue
        why = cause(part[1] " " part[3])
        if (why == "") {
            unexplained++
            why = "UNEXPLAINED: " (key in detail ? substr(detail[key], 1, 300) : "not compiled for this target")
        }
        rows = rows sprintf("| %s | `%s` | %s | %s |\n", part[1], part[3], result, why)
    }
    printf "| suite | run on Linux | passed on %s | failed | skipped | share |\n|---|---|---|---|---|---|\n", device
    for (s = 1; s <= suite_count; s++) {
        suite = suites[s]
        printf "| %s | %d | %d | %d | %d | %.2f %% |\n", suite, native[suite], total[suite, "passed"],
            total[suite, "failed"], total[suite, "skipped"], 100 * total[suite, "passed"] / native[suite]
    }
    if (rows != "") printf "\n| suite | test | result | cause |\n|---|---|---|---|\n%s", rows
    exit unexplained > 0 || test_count == 0
}

#!/usr/bin/env bash
# Builds real projects with the bayzzer-cc on PATH, and checks that fuzzing reaches their sites.
#   tests/projects/run.sh [NAME]...    (default: all five)
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=tests/projects/projects.sh
source "$root/tests/projects/projects.sh"

export CC=bayzzer-cc CXX=bayzzer-c++
export AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
(($# > 0)) || set -- "${projects[@]}"

for name in "$@"; do (
  enter_project "$name" "$target/projects/$name"
  say "Building and fuzzing $name in $PWD"
  "build_$name" >build.log 2>&1
  unset ASAN_OPTIONS
  quietly bayzzer fuzz -i seeds -o out -V 5 --afl=-t1000 -- "${fuzzed[@]}"
  summary=$(bayzzer status out | sed -n 's/^sites *//p')
  echo "$name: $summary"
  [[ $summary != *" 0 reached"* ]] || fail "no site of $name was reached" "see $PWD/out"
); done

#!/usr/bin/env bash
# What Bayzzer adds before fuzzing starts: each project's build time against afl-clang-fast with
# ASan, and the time and memory of each back end's analysis. Uses the bayzzer on PATH.
#   benches/build-cost.sh [NAME]...    (default: the five test projects, libpng and SQLite)
# The two builds take turns $ROUNDS times (default 2), and the fastest of each counts.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"
# shellcheck source=tests/projects/projects.sh
source "$root/tests/projects/projects.sh"

need_packages time
export LC_ALL=C AFL_QUIET=1 BAYZZER_SVF_SECONDS=${BAYZZER_SVF_SECONDS:-20}
afl_cc=$(bayzzer doctor --json | sed -n 's/^ *"afl_cc": "\(.*\)",$/\1/p')
(($# > 0)) || set -- "${projects[@]}" libpng sqlite

# Sets "seconds".
timed_build() {
  enter_project "$1" "$target/projects/$1"
  local start=$EPOCHREALTIME
  "build_$1" >build.log 2>&1
  seconds=$(awk "BEGIN { printf \"%.1f\", $EPOCHREALTIME - $start }")
}

least() { printf '%s\n' "${1:-$seconds}" "$seconds" | sort -n | head -n 1; }

# The memory is that of the largest process.
timed_analysis() {
  if command time -f '%e s, %M KiB' -o time.log bayzzer analyze --value-flow "$1" "${fuzzed[0]}" >"$1.log" 2>&1; then
    awk '{ printf "%.1f s, %d MiB", $1, $3 / 1024 }' time.log
  else
    sed -n 's/^bayzzer: \(SVF .*\)/\1/p' "$1.log"
  fi
}

echo "| Project | Sites | afl-clang-fast | bayzzer-cc | Ratio | Built-in analysis | SVF analysis |"
echo "|---|---|---|---|---|---|---|"
for name in "$@"; do
  plain='' wrapped=''
  for ((round = 0; round < ${ROUNDS:-2}; round++)); do
    AFL_USE_ASAN=1 CC=$afl_cc CXX=$afl_cc++ timed_build "$name"
    plain=$(least "$plain")
    CC=bayzzer-cc CXX=bayzzer-c++ timed_build "$name"
    wrapped=$(least "$wrapped")
  done
  ratio=$(awk "BEGIN { printf \"%.2f\", $wrapped / $plain }")
  own=$(timed_analysis builtin)
  sites=$(sed -n 's/^\([0-9]*\) sites.*/\1/p' builtin.log)
  echo "| $name | $sites | $plain s | $wrapped s | $ratio | $own | $(timed_analysis svf) |"
done

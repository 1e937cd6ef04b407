#!/usr/bin/env bash
# A folder of harnesses under one `bayzzer fuzz`, against its harnesses alone in equal shares of up to
# four times as long. Each side has one core. Uses the bayzzer on PATH.
#   benches/projects/compare.sh FOLDER SECONDS [PROJECT_TRIALS]
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

(($# >= 2)) || fail "a folder and a time are needed" "benches/projects/compare.sh FOLDER SECONDS [TRIALS]"
folder=$1 seconds=$2 trials=${3:-3}
need_packages jq
export AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
export BAYZZER_VALUE_FLOW=builtin
work=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$work"' EXIT
mapfile -t harnesses < <(find "$folder" -maxdepth 1 -type f -executable)
for harness in "${harnesses[@]}"; do quietly bayzzer analyze "$harness"; done

# Its campaign is copied whenever it has had one more share of SECONDS.
fuzz_alone() {
  local name=${1##*/} share
  share=$(jq -n "$seconds / ${#harnesses[@]}")
  quietly taskset -c 1 bayzzer fuzz -o "$work/alone/$name" -V "$(jq -n "4 * $share + 1 | ceil")" -- "$1" &
  for times in 1 2 3 4; do
    sleep "$share"
    mkdir -p "$work/equal-$times"
    # A file that is being replaced may vanish.
    cp -al "$work/alone/$name" "$work/equal-$times" 2>/dev/null || true
  done
  wait $!
}

# row TITLE SECONDS OUT...
row() {
  local lines faults
  lines=$(bayzzer coverage "${@:3}" --json | jq .covered)
  faults=$(bayzzer report "${@:3}" --json | jq '.faults | length')
  echo "| $1 | $2 | $lines | $faults |"
}

for ((trial = 0; trial < trials; trial++)); do
  quietly taskset -c 0 bayzzer fuzz -o "$work/project-$trial" -V "$seconds" -- "$folder"
done &
projects=$!
for harness in "${harnesses[@]}"; do fuzz_alone "$harness"; done
wait "$projects"

echo "| Time | Seconds | Lines that any harness ran | Faults |"
echo "|---|---|---|---|"
for out in "$work"/project-*; do row "As a project" "$(jq '.seconds | round' "$out/harnesses.json")" "$out"; done
for times in 1 2 3 4; do row "In equal shares" $((times * seconds)) "$work/equal-$times"/*; done

#!/usr/bin/env bash
# A folder of harnesses under one `bayzzer fuzz`, against its harnesses alone in equal shares of as
# long and of twice as long. Two trials run at a time, each on one core. Uses the bayzzer on PATH.
#   benches/projects/compare.sh FOLDER SECONDS [TRIALS]
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

(($# >= 2)) || fail "a folder and a time are needed" "benches/projects/compare.sh FOLDER SECONDS [TRIALS]"
folder=$1 seconds=$2 trials=${3:-4}
need_packages jq
export AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
export BAYZZER_VALUE_FLOW=builtin
work=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$work"' EXIT
mapfile -t harnesses < <(find "$folder" -maxdepth 1 -type f -executable)
for harness in "${harnesses[@]}"; do quietly bayzzer analyze "$harness"; done

share=$(jq -n "$seconds / ${#harnesses[@]}")

# fuzz_alone TRIAL HARNESS: its campaign is copied whenever it has had one more share.
fuzz_alone() {
  local out=$work/$1/alone/${2##*/}
  quietly taskset -c $(($1 % 2)) bayzzer fuzz -o "$out" -V "$(jq -n "2 * $share + 0.5 | ceil")" -- "$2" &
  for times in 1 2; do
    sleep "$share"
    mkdir -p "$work/$1/equal-$times"
    # A file that is being replaced may vanish.
    cp -al "$out" "$work/$1/equal-$times" 2>/dev/null || true
  done
  wait $!
}

run_trials_from() {
  for ((trial = $1; trial < trials; trial += 2)); do
    quietly taskset -c "$1" bayzzer fuzz -o "$work/$trial/project/all" -V "$seconds" -- "$folder"
    for harness in "${harnesses[@]}"; do fuzz_alone "$trial" "$harness"; done
  done
}

# row TITLE SIDE
row() {
  local lines=() faults=()
  for ((trial = 0; trial < trials; trial++)); do
    lines+=("$(bayzzer coverage "$work/$trial/$2"/* --json | jq .covered)")
    faults+=("$(bayzzer report "$work/$trial/$2"/* --json | jq '.faults | length')")
  done
  echo "| $1 | $(jq -s 'add / length | round' <<<"${lines[*]}") | ${lines[*]} | ${faults[*]} |"
}

run_trials_from 1 &
odd_trials=$!
run_trials_from 0
wait "$odd_trials"

echo "| Time | Mean of the lines that any harness ran | In each trial | Faults |"
echo "|---|---|---|---|"
row "As a project, $seconds s" project
for times in 1 2; do row "In equal shares of $((times * seconds)) s" "equal-$times"; done

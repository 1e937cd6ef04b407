#!/usr/bin/env bash
# A folder of harnesses under one `bayzzer fuzz` for half of the time, against equal shares of the
# whole time. Each side has one core. Uses the bayzzer on PATH.
#   benches/projects.sh FOLDER SECONDS [ROUNDS]
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

(($# >= 2)) || fail "a folder and a time are needed" "benches/projects.sh FOLDER SECONDS [ROUNDS]"
folder=$1 seconds=$2 rounds=${3:-2}
need_packages jq
export AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
work=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$work"' EXIT
mapfile -t harnesses < <(find "$folder" -maxdepth 1 -type f -executable)
for harness in "${harnesses[@]}"; do quietly bayzzer analyze --value-flow builtin "$harness"; done

# row TITLE OUT...
row() {
  for out in "${@:2}"; do bayzzer status "$out" --json; done |
    jq -rs --arg title "$1" '[.[].harnesses[]] |
      "| \($title) | \(map(.faults) | add) | \(map(.reached) | add) | \(map(.seconds | round) | join(", ")) |"'
}

echo "| Time | Faults | Sites reached | Seconds of each harness |"
echo "|---|---|---|---|"
for ((round = 0; round < rounds; round++)); do
  for half in 1 2; do
    quietly taskset -c 0 bayzzer fuzz -o "$work/project-$round-$half" -V $((seconds / 2)) -- "$folder"
  done &
  for harness in "${harnesses[@]}"; do
    quietly taskset -c 1 bayzzer fuzz -o "$work/equal-$round/${harness##*/}" \
      -V $((seconds / ${#harnesses[@]})) -- "$harness"
  done
  wait $!
  for half in 1 2; do row "Half, as a project" "$work/project-$round-$half"; done
  row "Whole, in equal shares" "$work/equal-$round"/*
done

#!/usr/bin/env bash
# What `bayzzer corpus` and `afl-cmin` leave of one queue of plain AFL++'s, and how long a replay of
# that queue takes beside the harness alone. Uses the bayzzer on PATH.
#   benches/corpus.sh HARNESS SEEDS [SECONDS]
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

(($# >= 2)) || fail "a harness and its seeds are needed" "benches/corpus.sh HARNESS SEEDS [SECONDS]"
harness=$(realpath "$1") seeds=$(realpath "$2") seconds=${3:-30}
export AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 AFL_ALLOW_TMP=1
export BAYZZER_VALUE_FLOW=builtin
work=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$work"' EXIT
cd "$work"

quietly afl-fuzz -i "$seeds" -o plain -V "$seconds" -- "$harness"
mkdir queue
cp plain/default/queue/id* queue
quietly afl-cmin -e -i queue -o cmin -- "$harness" @@
# A campaign says how to run the program. Its own finds give way to that queue.
quietly bayzzer fuzz -i "$seeds" -o out -V 1 -- "$harness"
rm -r out/default/queue
cp -r queue out/default
quietly bayzzer corpus out -o ours

# Each input has a process of its own, so that none gets edges from the state that another left.
list_edges() {
  quietly afl-showmap -q -C -e -i "$1" -o counts -- "$harness" @@
  cut -d : -f 1 counts | sort >"$1.edges"
}

# The median of three, in milliseconds.
time_of() {
  for _ in 1 2 3; do
    local start=${EPOCHREALTIME/./}
    "$@" &>/dev/null || true
    echo $(((${EPOCHREALTIME/./} - start) / 1000))
  done | sort -n | sed -n 2p
}

mv ours/* kept
echo "| Folder | Inputs | Bytes | Edges | Of the queue's, lost | Alone, ms | Replay, ms |"
echo "|---|---|---|---|---|---|---|"
for folder in queue cmin kept; do
  list_edges "$folder"
  inputs=("$folder"/*)
  lost=$(comm -23 queue.edges "$folder.edges" | wc -l)
  times="$(time_of "$harness" "${inputs[@]}") | $(time_of bayzzer replay "$harness" "$folder")"
  echo "| $folder | ${#inputs[@]} | $(cat "${inputs[@]}" | wc -c) | $(wc -l <"$folder.edges") | $lost | $times |"
done

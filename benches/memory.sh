#!/usr/bin/env bash
# The private memory of afl-fuzz with the plugin in it, the size of its queue, and the processor time
# that inference has taken, ten times in one campaign. Uses the bayzzer on PATH.
#   benches/memory.sh SECONDS SEEDS BINARY [ARGS]...
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

(($# >= 3)) || fail "too few arguments" "usage: benches/memory.sh SECONDS SEEDS BINARY [ARGS]..."
seconds=$1 seeds=$2
shift 2
out=$(mktemp -d)
export AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so afl-fuzz -i "$seeds" -o "$out" -- "$@" >/dev/null &
fuzzer=$!
trap 'kill -INT $fuzzer; wait; rm -rf "$out"' EXIT

echo "| Minutes | Executions | Queue | Memory, KiB | Inference |"
echo "|---|---|---|---|---|"
for step in {1..10}; do
  sleep $((seconds / 10))
  executions=$(bayzzer status "$out" | awk '/^executions/ { print $2 }')
  queue=$(find "$out/default/queue" -maxdepth 1 -type f | wc -l)
  memory=$(awk '/^RssAnon/ { print $2 }' "/proc/$fuzzer/status")
  thread=$(grep -lx bayzzer-infer "/proc/$fuzzer"/task/*/comm)
  inference=$(awk -v age="$SECONDS" '{ printf "%.2f%%", $1 / 1e7 / age }' "${thread%comm}schedstat")
  echo "| $((step * seconds / 600)) | $executions | $queue | $memory | $inference |"
done

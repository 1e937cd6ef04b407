#!/usr/bin/env bash
# Executions a second on Expat's persistent harness, with Bayzzer against plain AFL++: in live
# campaigns, and on the same inputs. The two share one core, so that whatever slows the machine
# slows both; their speeds are doubled to make up for that. Uses the bayzzer on PATH.
#   benches/throughput.sh [ROUNDS [SECONDS]]    (default: 3 rounds of 30 s on each of two cores)
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"
# shellcheck source=tests/projects/projects.sh
source "$root/tests/projects/projects.sh"

rounds=${1:-3} seconds=${2:-30}
export LC_ALL=C AFL_QUIET=1 AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
doctor=$(bayzzer doctor --json)
path_of() { sed -n "s/^ *\"$1\": \"\(.*\)\",\?$/\1/p" <<<"$doctor"; }
work=$target/throughput
out=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$out"' EXIT

# build NAME COMPILER
build() (
  enter_project expat "$work/$1"
  local flags=(-O2 -w -DHAVE_MEMMOVE -DXML_DTD -DXML_NS -DXML_CONTEXT_BYTES=1024 -DBYTEORDER=1234 -I expat/lib)
  export AFL_USE_ASAN=1
  "$2" "${flags[@]}" -c expat/lib/xml{parse,role,tok}.c "$root/scripts/demo/harness.c"
  "$2" "${flags[@]}" -c -DLLVMFuzzerTestOneInput=real_harness "$root/scripts/demo/harness.c" -o real.o
  "$2" -fsanitize=fuzzer xml*.o harness.o -o live
  "$2" -O2 -fsanitize=fuzzer xml*.o real.o "$root/benches/throughput/same-inputs.c" -o same
)

# speed NAME PROGRAM CORE
speed() {
  local folder=$out/$1-$3
  rm -rf "$folder"
  [[ $1 == plain ]] || local -x AFL_CUSTOM_MUTATOR_LIBRARY=$plugin
  quietly taskset -c "$3" "$afl_fuzz" -i "$root/scripts/demo/seeds" -o "$folder" -V "$seconds" -- "$work/$1/$2"
  echo $((2 * $(runs_of "$folder/default") / seconds))
}

# pair PROGRAM CORE
pair() { paste <(speed plain "$1" "$2") <(speed steered "$1" "$2"); }

afl_fuzz=$(path_of afl_fuzz) plugin=$(path_of plugin)
build plain "$(path_of afl_cc)" &
build steered bayzzer-cc
wait $!
for program in live same; do quietly bayzzer analyze --value-flow builtin "$work/steered/$program"; done
export CORPUS=$out/corpus
echo "| Inputs | Plain AFL++ | Bayzzer | Ratio | Its range |"
echo "|---|---|---|---|---|"
for program in live same; do
  for ((round = 0; round < rounds; round++)); do
    pair "$program" 0 &
    pair "$program" 1 &
    wait
    [[ -e $CORPUS ]] || cp -r "$out/plain-0/default/queue" "$CORPUS"
  done | awk -v name="$program" '
    NF != 2 { print "a campaign failed" >"/dev/stderr"; exit 1 }
    { plain += $1; steered += $2; ratio = $2 / $1 }
    NR == 1 || ratio < least { least = ratio }
    ratio > most { most = ratio }
    END { if (NF == 2) printf "| %s | %d | %d | %.2f | %.2f to %.2f |\n", name, plain / NR, steered / NR, steered / plain, least, most }'
done

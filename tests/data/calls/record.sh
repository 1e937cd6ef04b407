#!/usr/bin/env bash
# record.sh AFL-SOURCES AFL-PROGRAMS > RELEASE.txt
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
gcc -w -shared -fPIC -I "$1/include" "$here/recorder.c" -o recorder.so
AFL_QUIET=1 "$2/afl-clang-fast" -O0 "$here/program.c" -o program
mkdir -p in out/other/queue
printf 'a first seed' >in/a
printf 'b' >in/b
export AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
(sleep 1 && printf 'from elsewhere' >out/other/queue/id:000000) &
CALLS=calls AFL_SYNC_TIME=1 AFL_CUSTOM_MUTATOR_LIBRARY=./recorder.so \
  "$2/afl-fuzz" -i in -o out -M main -d -t 30 -s 1 -V 70 -- ./program >log
# Of each stretch of like mutants, or of like runs, the first is enough; and so are the first offers
# after each entry.
sed -z 's/operators\nrun/operators|run/g; s/\(|run Mutant\) same/\1 other/g' calls | uniq |
  awk '/^entry|^run Import/ { offers = 0 } /^offer/ { ++offers } offers < 3 || /^run Import/' | tr '|' '\n'

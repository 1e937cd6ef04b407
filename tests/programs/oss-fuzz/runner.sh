#!/bin/bash
# A stand-in for the programs that run a $OUT: runner.sh oss-fuzz|clusterfuzz OUT TARGET
# It sets what they set and passes what they pass, by their sources. The campaign is in ./out.
set -eu
out=$(realpath "$2") target=$3 here=$PWD
mkdir -p corpus
echo input >corpus/input
unzip -oq "$out/${target}_seed_corpus.zip" -d corpus

export PATH=$out:/usr/bin:/bin
unset LD_LIBRARY_PATH AFL_NO_AFFINITY
export AFL_SKIP_CPUFREQ=1 AFL_TRY_AFFINITY=1 AFL_FAST_CAL=1 AFL_CMPLOG_ONLY_NEW=1
export AFL_FORKSRV_INIT_TMOUT=30000 AFL_IGNORE_PROBLEMS=1 AFL_IGNORE_UNKNOWN_ENVS=1
export ASAN_OPTIONS=detect_leaks=0:handle_abort=1:handle_segv=1:quarantine_size_mb=10:abort_on_error=1:symbolize=0:
export MSAN_OPTIONS=exit_code=86:symbolize=0 UBSAN_OPTIONS=print_stacktrace=1:symbolize=0

if [[ $1 == oss-fuzz ]]; then
  cd "$out"
  cat afl_options.txt
  exec "$out/afl-fuzz" -m none -t 5000+ -i "$here/corpus" -o "$here/out" -x words.dict -- "$out/$target"
fi
export AFL_BENCH_UNTIL_CRASH=1 AFL_SKIP_CRASHES=1 AFL_IGNORE_SEED_PROBLEMS=1 AFL_KEEP_TIMEOUTS=1
export AFL_EXPAND_HAVOC_NOW=1 AFL_DRIVER_STDERR_DUPLICATE_FILENAME=$here/stderr
"$out/afl-fuzz" -abinary -Pexplore -l2 -L0 -Z -pfast -Sdefault "-i$here/corpus" "-o$here/out" -mnone \
  -t5000+ "-x$out/words.dict" "$out/$target" 2147483647
"$out/afl-showmap" -omap -mnone "$out/$target" - <corpus/input

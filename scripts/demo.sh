#!/usr/bin/env bash
# The whole job on a real library: install, build Expat, fuzz it, and show what was found.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/expat.sh
source "$root/scripts/lib/expat.sh"

usage="usage: scripts/demo.sh [--seconds N] [--llvm N] [--compare] [--unchanged]
  --seconds    how long to fuzz (default 60)
  --llvm       the release of clang, as for install.sh
  --compare    then run plain AFL++ for as long, on a build without Bayzzer
  --unchanged  plant no faults"

seconds=60 compare=false plant=true llvm=()
while (($# > 0)); do
  case $1 in
  --seconds) seconds=${2:-} && shift ;;
  --llvm) llvm=(--llvm "${2:-}") && shift ;;
  --compare) compare=true ;;
  --unchanged) plant=false ;;
  -h | --help) echo "$usage" && exit ;;
  *) fail "unknown argument $1" "$usage" ;;
  esac
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "--seconds needs a whole number above 0" "$usage"
  shift
done

demo=$target/demo${llvm[1]:+-llvm${llvm[1]}}
"$root/scripts/install.sh" --prefix "$demo/prefix" --afl bundled --svf no "${llvm[@]}" >/dev/null
export PATH=$demo/prefix/bin:$PATH
export LD_LIBRARY_PATH=$demo/prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# The demo changes no system setting, so AFL++ must do without its preferred ones.
export AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 AFL_TRY_AFFINITY=1 AFL_NO_UI=1

once "$downloads/expat-2.1.0" fetch_expat
cd "$demo"
rm -rf steered plain

# build FOLDER COMPILER, through Expat's own configure and make.
build() (
  cp -r "$downloads/expat-2.1.0/expat" "$1"
  cd "$1"
  if $plant; then
    sed -i -e 's/if (prologState.level >= groupSize)/if (groupSize == 0)/' \
      -e 's/(ICHAR \*)tag->bufEnd - 1/(ICHAR *)tag->bufEnd/' lib/xmlparse.c
  fi
  quietly sh configure --disable-shared "CC=$2"
  quietly make "-j$(nproc)" buildlib
  quietly "$2" -O2 -fsanitize=fuzzer -I lib "$root/scripts/demo/harness.c" .libs/libexpat.a -o harness
)

# fuzz FOLDER
fuzz() {
  quietly afl-fuzz -i "$root/scripts/demo/seeds" -o "$1/out" -V "$seconds" -- "$1/harness"
}

speed() { echo $(($(runs_of "$1/out/default") / seconds)); }

say "Building Expat 2.1.0 with CC=bayzzer-cc"
if $plant; then
  say "Two faults are PLANTED in lib/xmlparse.c, so that there is something to find in a minute:"
  say "the stack of nested groups never grows, and the buffer for a tag's name is a byte short"
fi
build "$demo/steered" bayzzer-cc
say "Analysing it (afl-fuzz would do this by itself)"
bayzzer analyze --value-flow builtin "$demo/steered/harness"
say "Fuzzing for $seconds s with AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so afl-fuzz"
AFL_CUSTOM_MUTATOR_LIBRARY=libbayzzer.so fuzz "$demo/steered"
bayzzer status "$demo/steered/out"
printf '\n%s runs a second with Bayzzer\n' "$(speed "$demo/steered")"

if $compare; then
  say "Building and fuzzing the same source with plain AFL++"
  PATH=$demo/prefix/lib/bayzzer/afl:$PATH AFL_USE_ASAN=1 build "$demo/plain" afl-clang-fast
  fuzz "$demo/plain"
  printf '%s runs a second with plain AFL++\n' "$(speed "$demo/plain")"
fi

out=$(printf %q "$demo/steered/out")
cat <<NEXT

What to try next:
  export PATH=$(printf %q "$demo/prefix/bin"):\$PATH
  bayzzer report $out    # each fault with its source, as a web page
  bayzzer coverage $out  # the lines that have run
For your own code, see docs/getting-started.md.
NEXT

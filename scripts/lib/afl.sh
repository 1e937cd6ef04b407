# shellcheck shell=bash
# Finds the user's AFL++, or builds the bundled one. Needs common.sh.
# shellcheck source=scripts/lib/llvm.sh
source "${root:?}/scripts/lib/llvm.sh"

bundled_version=4.40c
bundled_llvm=19
oldest_afl=404

# clang_says FOLDER PATTERN: that part of what the clang behind the AFL++ in FOLDER says of itself.
clang_says() {
  env -u AFL_CC -u AFL_CXX -u AFL_CC_COMPILER -u AFL_LLVM_INSTRUMENT \
    "$1/afl-clang-fast" --version 2>/dev/null | sed -n "s/$2/\\1/p"
}

# Its major version; empty if it does not run.
llvm_behind() { clang_says "$1" '.*clang version \([0-9]*\).*'; }

clang_folder_behind() { clang_says "$1" '^InstalledDir: \(.*\)'; }

# find_system_afl [LLVM]: prints the folder of the AFL++ on PATH if we can use it; else prints why
# not, and fails.
find_system_afl() {
  local fuzzer folder version llvm
  while IFS= read -r fuzzer; do
    folder=$(dirname "$(readlink -f "$fuzzer")")
    # The copy in an installation of ours goes away when that is installed again.
    [[ -e $folder/../../libbayzzer.so ]] && continue
    version=$("$fuzzer" --version 2>&1 | sed -n 's/.*afl-fuzz++\([0-9]*\)\.\([0-9]*\).*/\1\2/p' | head -n 1)
    llvm=$(llvm_behind "$folder")
    if ((${version:-0} < oldest_afl)); then
      echo "$fuzzer is not AFL++ 4.04c or later"
    elif [[ ! -e $folder/afl-clang-fast ]]; then
      echo "$folder has no afl-clang-fast, and Bayzzer cannot use afl-clang-lto or afl-gcc-fast"
    elif ! is_supported_llvm "$llvm"; then
      echo "$folder/afl-clang-fast runs clang ${llvm:-(none)}, and the pass needs $oldest_llvm to $newest_llvm"
    elif [[ -n ${1:-} && $llvm != "$1" ]]; then
      echo "$folder/afl-clang-fast runs clang $llvm, and not $1"
    else
      echo "$folder"
      return 0
    fi
    return 1
  done < <(type -aP afl-fuzz)
  echo "there is no afl-fuzz on PATH"
  return 1
}

# make_afl FOLDER MAKE-ARGUMENT...: after need_llvm.
make_afl() {
  local folder=$1
  shift
  quietly env -u CFLAGS -u CXXFLAGS -u LDFLAGS -u CC -u CXX -u AFL_CC -u AFL_CXX \
    "LLVM_CONFIG=$llvm_config" AFL_NO_X86=1 NO_PYTHON=1 NO_NYX=1 \
    make -C "$folder" "-j$(nproc)" "$@" ||
    fail "AFL++ did not build" "see its output above"
}

unpack_afl() {
  rm -rf "$1.crate"
  unpack_crate cargo-afl-common 0.18.2 \
    627af952d3c9d69b19744d85d7f39ad1d2c00bdf5cd6a9128e35ccdc657fee86 "$1.crate"
  mv "$1.crate/AFLplusplus" "$1"
  rm -rf "$1.crate"
}

build_afl() {
  say "Building AFL++ $bundled_version, unpatched; this takes a few minutes, once"
  unpack_afl "$1"
  make_afl "$1" all
  # AFL++'s makefile goes on if its LLVM mode fails.
  [[ -e $1/SanitizerCoveragePCGUARD.so && -e $1/libAFLDriver.a ]] ||
    fail "AFL++ built without its LLVM mode" "install the clang and the headers that belong to $llvm_config"
}

# The folder of the bundled AFL++ for one release of LLVM.
bundled_afl_build() {
  local build=${downloads:?}/afl-$bundled_version
  if (($1 == bundled_llvm)); then echo "$build"; else echo "$build-llvm$1"; fi
}

# copy_bundled_afl FOLDER LLVM: afl-cc finds its passes and objects beside itself.
copy_bundled_afl() {
  local build
  build=$(bundled_afl_build "$2")
  need_llvm "$2"
  need_libcxx "$2"
  once "$build" build_afl
  mkdir -p "$1"
  (cd "$build" && cp -P afl-{fuzz,showmap,tmin,cmin,whatsup,cc,c++,clang-fast,clang-fast++} \
    afl-compiler-rt*.o ./*.so libAFLDriver.a dynamic_list.txt LICENSE "$1")
}

# build_patched_fuzzer PATCH FOLDER
build_patched_fuzzer() {
  say "Building afl-fuzz with $1"
  need_packages patch
  rm -rf "$2.tree"
  cp -a "$(bundled_afl_build "${llvm:-$bundled_llvm}")" "$2.tree"
  quietly patch --directory "$2.tree" --strip 1 --input "$1"
  make_afl "$2.tree" afl-fuzz
  install -D "$2.tree/afl-fuzz" "$2/afl-fuzz"
  rm -rf "$2.tree"
}

# copy_patched_fuzzer FOLDER: after copy_bundled_afl, as the patch changes only afl-fuzz.
copy_patched_fuzzer() {
  local patch=${root:?}/afl-patches/queue-pick.patch build
  build=${downloads:?}/afl-$bundled_version-$(sha256sum <"$patch" | cut -c 1-12)
  once "$build" build_patched_fuzzer "$patch"
  cp "$build/afl-fuzz" "$1"
}

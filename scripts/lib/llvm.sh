# shellcheck shell=bash
# Finds or installs one release of clang, with ASan and LLVM's headers. Needs common.sh.

oldest_llvm=14
newest_llvm=22

is_supported_llvm() { [[ $1 =~ ^[1-9][0-9]$ ]] && (($1 >= oldest_llvm && $1 <= newest_llvm)); }

# is_llvm_config PROGRAM RELEASE: whether a pass can be built with it.
is_llvm_config() {
  [[ $("$1" --version 2>/dev/null) == "$2".* ]] &&
    [[ -x $("$1" --bindir)/clang && -e $("$1" --includedir)/llvm/Pass.h ]]
}

is_debians_llvm() { [[ $("$1" --prefix) == /usr/lib/llvm-* ]] && command -v dpkg-query >/dev/null; }

debian_has_llvm() {
  command -v apt-cache >/dev/null || return 1
  apt-cache show "llvm-$1-dev" >/dev/null 2>&1 && return
  quietly as_root apt-get update && apt-cache show "llvm-$1-dev" >/dev/null 2>&1
}

# fetch_llvm RELEASE FOLDER
fetch_llvm() {
  say "Fetching clang $1 from conda-forge; this downloads some hundreds of megabytes, once"
  quietly "$(conda_client)" create --yes --prefix "$2" --override-channels --channel conda-forge \
    "clang=$1" "clangxx=$1" "llvmdev=$1" "compiler-rt=$1" zlib ||
    fail "cannot fetch clang $1" "install it with LLVM's headers, and put its llvm-config on PATH"
  # Programs must be built against this system's libraries, and not against conda-forge's.
  local machine
  machine=$(uname -m)
  rm -rf "$2/lib/gcc" "$2/$machine"-conda-* "$2/bin/$machine"-conda-*
  printf '%s\n' "--target=$machine-linux-gnu" | tee "$2/bin/clang.cfg" >"$2/bin/clang++.cfg"
}

# need_llvm RELEASE [FOLDER]: sets llvm_config. The one in FOLDER or on PATH is preferred, then
# Debian's packages, then conda-forge's.
need_llvm() {
  need_packages build-essential zlib1g-dev
  for llvm_config in "${2:+$2/llvm-config}" "$(command -v "llvm-config-$1")" "$(command -v llvm-config)"; do
    if is_llvm_config "$llvm_config" "$1" && ! is_debians_llvm "$llvm_config"; then return; fi
  done
  local fetched=${downloads:?}/llvm-$1
  if [[ ! -e $fetched/.finished ]] && debian_has_llvm "$1"; then
    need_packages "clang-$1" "llvm-$1" "llvm-$1-dev"
    # In some releases, ASan comes with clang itself.
    compgen -G "/usr/lib/llvm-$1/lib/clang/*/lib/linux/libclang_rt.asan-*" >/dev/null ||
      need_packages "libclang-rt-$1-dev"
    llvm_config=/usr/bin/llvm-config-$1
    return
  fi
  [[ -e $fetched/.finished ]] || conda_client >/dev/null ||
    fail "clang $1 is not installed with LLVM's headers, and this system has no package of it" \
      "put its llvm-config on PATH, or install micromamba, which can fetch it"
  once "$fetched" fetch_llvm "$1"
  llvm_config=$fetched/bin/llvm-config
}

# OSS-Fuzz scripts use libc++. Debian allows one release of it, so another is not replaced.
need_libcxx() {
  if is_debians_llvm "$llvm_config" && ! compgen -G '/usr/lib/llvm-*/include/c++' >/dev/null; then
    need_packages "libc++-$1-dev" "libc++abi-$1-dev"
  fi
}

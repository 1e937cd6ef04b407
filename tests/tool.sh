#!/usr/bin/env bash
# Fetches or builds, once, a third-party program that the tests need, and prints its folder.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"
# shellcheck source=scripts/lib/afl.sh
source "$root/scripts/lib/afl.sh"

build_asan_afl() {
  say "Building afl-fuzz with AddressSanitizer"
  unpack_afl "$1"
  make_afl "$1" ASAN_BUILD=1 "CC=clang-$bundled_llvm" afl-fuzz
}

# Unpacked and not installed, so that the installer's default stays as it was on this machine.
unpack_debian_afl() (
  mkdir "$1"
  cd "$1"
  quietly as_root apt-get update
  quietly apt-get download afl++
  dpkg-deb --extract afl++_4.04c-*.deb .
)

case ${1:-} in
asan-afl)
  need_llvm "$bundled_llvm"
  once "$downloads/afl-$bundled_version-asan" build_asan_afl
  echo "$downloads/afl-$bundled_version-asan"
  ;;
clang-14)
  need_llvm 14
  llvm-config-14 --bindir
  ;;
newest-clang)
  need_llvm "$newest_llvm"
  "$llvm_config" --bindir
  ;;
debian-afl)
  need_llvm 14
  need_packages libpython3.11
  once "$downloads/afl-debian" unpack_debian_afl
  echo "$downloads/afl-debian/usr/bin"
  ;;
build-tools)
  need_packages ccache cmake git lld-19 unzip zip
  echo /usr/bin
  ;;
all)
  for name in asan-afl clang-14 newest-clang debian-afl build-tools; do "$0" "$name" >/dev/null; done
  # Its build uses one core, and tests that need it would all wait.
  need_llvm "$newest_llvm"
  once "$(bundled_afl_build "$newest_llvm")" build_afl
  for script in "$root"/tests/tools/*.sh; do "$script" >/dev/null; done
  ;;
*)
  [[ -x $root/tests/tools/${1:-}.sh ]] || fail "unknown tool ${1:-}" "see $0 and tests/tools"
  exec "$root/tests/tools/$1.sh"
  ;;
esac

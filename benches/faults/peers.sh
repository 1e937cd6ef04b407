#!/usr/bin/env bash
# peers.sh NAME: builds honggfuzz or LibAFL's replacement for libFuzzer once, and prints its folder.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

build_honggfuzz() {
  need_packages binutils-dev liblzma-dev
  unpack_crate honggfuzz 0.5.63 1ac5316deb24258182ef142eb4563e61e629b2749cf1b99dd6ba4988d1c0d2bb "$1"
  # Installing these would remove libc++, which has a libunwind of its own.
  (cd "$1" && quietly apt-get download libunwind-dev libunwind8 && for deb in *.deb; do dpkg -x "$deb" unwind; done)
  local own=("$1"/unwind/usr/{include,lib}/*-linux-gnu)
  rm "${own[1]}"/*.so
  CFLAGS="-I${own[0]} -I${own[0]%/*}" LDFLAGS="-no-pie -L${own[1]}" quietly make -C "$1/honggfuzz" "-j$(nproc)" \
    CC=gcc honggfuzz libhfuzz/libhfuzz.a libhfcommon/libhfcommon.a
}

# Its build script makes the archive, with a cargo of its own. It needs Rust 1.93.1.
build_libafl() {
  need_packages libclang-19-dev
  unpack_crate libafl_libfuzzer 0.16.1 65989b16b03d798b92fb9d389707aa5fe32892750da0e98bbd6f9798b604e1d4 "$1"
  (cd "$1" && PATH=$(llvm-config-19 --bindir):$PATH CARGO_TARGET_DIR=target quietly cargo check --locked)
  find "$1/target" -name libFuzzer.a -exec mv {} "$1" \;
  rm -rf "$1/target"
}

need_cargo
say "Looking for $1, which takes minutes to build, once"
once "$downloads/peer-$1" "build_$1" >&2
echo "$downloads/peer-$1"

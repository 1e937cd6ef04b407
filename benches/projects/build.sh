#!/usr/bin/env bash
# Builds a real project's own harnesses into FOLDER, with the bayzzer-cc on PATH, and without seeds.
#   benches/projects/build.sh expat|libxml2|libzstd|mbedtls FOLDER
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=tests/projects/projects.sh
source "$root/tests/projects/projects.sh"

# Of upstream's archives in Debian 12.
declare -A checksums=(
  [expat]=ab00ee05c7067fd10a35c5d2a4922ebba746ddd50ff83b79c828da17bbdf1757
  [libxml2]=4fe913dec8b1ab89d13b489b419a8203176ea39e931eaa0d25b17eafb9c279e9
  [libzstd]=8cf4bbb65e77ec348d052c8d6230eba66d435bddf64c8b5be2fcb16880c19953
  [mbedtls]=3b4953aa55a681e084d31892d9904cc5328d6b4958ea57b90ae4b4f94ae69a8d
)

harnesses_of_expat() {
  cd expat
  need_packages cmake
  CC=clang-19 cmake -B configured -DEXPAT_BUILD_{DOCS,EXAMPLES,TESTS,TOOLS}=OFF
  "$CC" -DHAVE_EXPAT_CONFIG_H -I configured -c lib/xml{parse,role,tok}.c
  for harness in xml_parse_fuzzer xml_parsebuffer_fuzzer; do
    for encoding in UTF-8 UTF-16 UTF-16BE UTF-16LE ISO-8859-1 US-ASCII; do
      "$CC" -fsanitize=fuzzer -I lib "-DENCODING_FOR_FUZZING=$encoding" "fuzz/$harness.c" ./*.o \
        -o "$1/${harness}_$encoding"
    done
  done
}

harnesses_of_libxml2() {
  CC=clang-19 ./configure --disable-shared --without-{debug,ftp,http,legacy,lzma,python,zlib}
  make "-j$(nproc)" CC="$CC" libxml2.la
  for harness in html regexp schema uri xml xpath; do
    "$CC" -fsanitize=fuzzer -I include fuzz/{"$harness",fuzz}.c .libs/libxml2.a -lm -o "$1/$harness"
  done
  cp fuzz/*.dict "$1"
}

harnesses_of_libzstd() {
  local flags=(-w -DDEBUGLEVEL=1 -DZSTD_MULTITHREAD -DZSTD_DISABLE_ASM -Ilib{,/common,/compress} -Iprograms)
  printf '%s\n' lib/{common,compress,decompress,dictBuilder}/*.c programs/util.c \
    tests/fuzz/{fuzz_helpers,zstd_helpers,fuzz_data_producer}.c contrib/externalSequenceProducer/sequence_producer.c |
    xargs -P "$(nproc)" -n 1 "$CC" "${flags[@]}" -Icontrib/externalSequenceProducer -c
  ar rcs all.a ./*.o
  for harness in {simple,stream,block,dictionary,huf}_{decompress,round_trip} zstd_frame_info fse_read_ncount; do
    "$CC" -fsanitize=fuzzer "${flags[@]}" "tests/fuzz/$harness.c" all.a -pthread -o "$1/$harness"
  done
}

harnesses_of_mbedtls() {
  make "-j$(nproc)" -C library CC="$CC" CFLAGS="-O2 -DMBEDTLS_PLATFORM_TIME_ALT" static
  for harness in programs/fuzz/fuzz_*.c; do
    "$CC" -fsanitize=fuzzer -DMBEDTLS_PLATFORM_TIME_ALT -I include "$harness" programs/fuzz/common.c \
      library/libmbed{tls,x509,crypto}.a -o "$1/$(basename "$harness" .c)"
  done
  cp programs/fuzz/*.options "$1"
}

[[ $# == 2 && -v checksums[$1] ]] || fail "a project and a folder are needed" "name one of ${!checksums[*]}"
once "$downloads/harnesses-$1" unpack_debian_source "$1" "${checksums[$1]}"
mkdir -p "$2"
folder=$(realpath "$2") work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -a "$downloads/harnesses-$1/." "$work"
cd "$work"
export CC=bayzzer-cc
"harnesses_of_$1" "$folder"

#!/usr/bin/env bash
# Builds Bayzzer and installs it, with no tie to this checkout.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/afl.sh
source "$root/scripts/lib/afl.sh"
# shellcheck source=scripts/lib/svf.sh
source "$root/scripts/lib/svf.sh"

usage="usage: scripts/install.sh [--prefix DIR] [--afl system|bundled|patched] [--llvm N] [--svf yes|no]
  --prefix  default: /usr/local if you can write there, else ~/.local
  --afl     default: the AFL++ on PATH if it is usable, else a bundled $bundled_version;
            patched is the bundled one with the patch in afl-patches
  --llvm    the release of clang, from $oldest_llvm to $newest_llvm; default: the one behind
            the AFL++ on PATH, and $bundled_llvm for the bundled one
  --svf     default: yes if it can be had"

if [[ -w /usr/local/bin && -w /usr/local/lib ]]; then prefix=/usr/local; else prefix=$HOME/.local; fi
afl='' llvm='' svf=''
while (($# > 0)); do
  case $1 in
  --prefix=* | --afl=* | --llvm=* | --svf=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
  -h | --help) echo "$usage" && exit ;;
  --prefix | --afl | --llvm | --svf) [[ -n ${2:-} ]] || fail "$1 needs a value" "$usage" ;;&
  --prefix) prefix=$2 ;;
  --afl) afl=$2 ;;
  --llvm) llvm=$2 ;;
  --svf) svf=$2 ;;
  *) fail "unknown argument $1" "$usage" ;;
  esac
  shift 2
done
[[ $afl =~ ^(system|bundled|patched|)$ ]] || fail "--afl $afl is not a known value" "use system, bundled or patched"
[[ -z $llvm ]] || is_supported_llvm "$llvm" ||
  fail "--llvm $llvm is not a supported release" "use a number from $oldest_llvm to $newest_llvm"
[[ $svf =~ ^(yes|no|)$ ]] || fail "--svf $svf is not a known value" "use yes or no"
prefix=$(realpath -m "$prefix")
# AFL++ splits the plugin's path at these.
[[ $prefix != *[:\;,]* ]] || fail "the prefix has a colon, semicolon or comma" "choose another --prefix"
if ! mkdir -p "$prefix/bin" "$prefix/lib" || [[ ! -w $prefix/bin || ! -w $prefix/lib ]]; then
  fail "cannot write to $prefix" "run this as a user who can, or choose another --prefix"
fi

# Everything is gathered first, so that a failed build leaves an earlier installation whole.
own=$prefix/lib/bayzzer
draft=$(mktemp -d "$own.XXXXXX")
trap 'rm -rf "$draft"' EXIT
chmod 755 "$draft"

add_afl() {
  local found
  if [[ $afl == system || -z $afl ]]; then
    if found=$(find_system_afl "$llvm"); then
      say "Using the AFL++ in $found"
      ln -s "$found" "$draft/afl"
      llvm=$(llvm_behind "$found")
      need_llvm "$llvm" "$(clang_folder_behind "$found")"
      return
    fi
    [[ $afl != system ]] || fail "$found" "install AFL++, or use --afl bundled"
    say "Using the bundled AFL++, because $found"
  fi
  llvm=${llvm:-$bundled_llvm}
  copy_bundled_afl "$draft/afl" "$llvm"
  [[ $afl != patched ]] || copy_patched_fuzzer "$draft/afl"
}

add_llvm_parts() {
  local build hash
  say "Building the pass for clang $llvm"
  build=$target/llvm-$llvm
  mkdir -p "$build"
  # Make cannot handle a space in a path, so it works in the build folder, through a link.
  ln -sfn "$root/llvm-pass" "$build/source"
  quietly flock "$build" make -s -k -C "$build" -f source/Makefile "-j$(nproc)" "LLVM_CONFIG=$llvm_config"
  [[ $llvm_config != "$downloads"/* ]] || touch "$draft/fetched-clang"
  hash=$(sha256sum <"$build/pass.so" | cut -c 1-12)
  cp "$build/pass.so" "$draft/pass-llvm$llvm-$hash.so"
  cp "$build"/{first.o,runtime.o,extract-value-flow,link-bitcode} "$draft"
}

add_svf() {
  local obstacle
  if ((llvm > svf_llvm)); then
    obstacle="SVF cannot read the bitcode of clang $llvm"
    echo "$obstacle" >"$draft/svf-obstacle"
    say "$obstacle, so the built-in value flow will be used"
    return
  fi
  obstacle=$(svf_obstacle)
  if [[ -z $obstacle ]]; then
    # In the background, since a tested command would not stop at its first error.
    copy_svf "$draft/svf" &
    wait $! || obstacle="its set-up failed, as shown above"
  fi
  [[ -n $obstacle ]] || return 0
  [[ $svf != yes ]] || fail "cannot install SVF: $obstacle" "mend that, or use --svf no"
  rm -rf "$draft/svf"
  say "Leaving out SVF, because $obstacle. The built-in value flow will be used."
}

# Our links to the bundled AFL++ come and go with it. Nobody else's file is replaced.
link_afl_programs() {
  local name link
  for name in afl-{fuzz,showmap,tmin,cmin,whatsup}; do
    link=$prefix/bin/$name
    [[ $(readlink "$link") != "../lib/bayzzer/afl/$name" ]] || rm "$link"
    [[ -L $own/afl || -e $link ]] || ln -sf "../lib/bayzzer/afl/$name" "$link"
  done
}

loader_finds_plugin() {
  LD_PRELOAD=libbayzzer.so LD_TRACE_LOADED_OBJECTS=1 "$(type -P true)" 2>/dev/null |
    sed -n 's/.*libbayzzer.so => \(.*\) (0x.*/\1/p' |
    { read -r found && [[ $found -ef $prefix/lib/libbayzzer.so ]]; }
}

print_exports() {
  local folders=()
  [[ $prefix/bin/afl-fuzz -ef $own/afl/afl-fuzz || $(command -v afl-fuzz) -ef $own/afl/afl-fuzz ]] ||
    folders+=("$(readlink -f "$own/afl")")
  [[ $(command -v bayzzer) -ef $prefix/bin/bayzzer && $(command -v afl-fuzz) -ef $own/afl/afl-fuzz ]] ||
    folders+=("$prefix/bin")
  if ((${#folders[@]} == 0)) && loader_finds_plugin; then
    say "Installed in $prefix. Check it with: bayzzer doctor"
    return
  fi
  say "Installed in $prefix"
  echo "# To use it, run these lines, or add them to your shell's profile:"
  ((${#folders[@]} == 0)) || echo "export PATH=$(printf '%q:' "${folders[@]}")\"\$PATH\""
  loader_finds_plugin ||
    echo "export LD_LIBRARY_PATH=$(printf '%q' "$prefix/lib")\"\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}\""
}

need_cargo
add_afl
add_llvm_parts
[[ $svf == no ]] || add_svf
say "Building the plugin and the commands"
quietly cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$target"

# The benchmark records which source it measured.
[[ ! -e $root/.git ]] || git -C "$root" describe --always --dirty --exclude '*' >"$draft/commit" || true

# A running campaign keeps its old files: install replaces them, and does not write into them.
install -m 755 "$target/release/bayzzer" "$target/release/bayzzer-cc" "$prefix/bin"
install -m 755 "$target/release/bayzzer-cxx" "$prefix/bin/bayzzer-c++"
install -m 644 "$target/release/libbayzzer.so" "$prefix/lib"
rm -rf "$own"
mv "$draft" "$own"
link_afl_programs
"$prefix/bin/bayzzer" manuals "$prefix/share"

# The loader finds /usr/local/lib only through its cache.
if [[ $prefix == /usr/local || $prefix == /usr ]] && ((EUID == 0)); then
  PATH=$PATH:/sbin ldconfig
fi
print_exports

#!/usr/bin/env bash
# The first release, built from this repository's history; prints its prefix.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

commit=314ea6c

# With a build folder of its own, since Cargo would take its plugin for this checkout's.
install_release() {
  say "Building the release $commit"
  git -C "$root" cat-file -e "$commit" 2>/dev/null ||
    fail "this clone lacks the commit $commit" "run git fetch --unshallow"
  mkdir -p "$1/source"
  git -C "$root" archive "$commit" | tar -x -C "$1/source"
  # Its dependencies are mostly this checkout's, which may be built already.
  if [[ -d $target/release ]]; then
    mkdir "$1/source/target"
    cp -a "$target/release" "$1/source/target"
    rm -rf "$1"/source/target/release/.fingerprint/bayzzer-*
  fi
  quietly env CARGO_TARGET_DIR="$1/source/target" \
    "$1/source/scripts/install.sh" --prefix "$1/prefix" --afl bundled --svf no
  rm -rf "$1/source"
}

once "$downloads/release-$commit" install_release
echo "$downloads/release-$commit/prefix"

#!/usr/bin/env bash
# install-revision.sh REVISION: installs that commit of this repository once, and prints its prefix.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

commit=$(git -C "$root" rev-parse --verify --quiet --short --end-of-options "$1^{commit}") ||
  fail "$1 is neither an installation's prefix nor a git revision" "correct BUILD in that arm"

install_commit() {
  mkdir -p "$1/source"
  git -C "$root" archive "$commit" | tar -x -C "$1/source"
  CARGO_TARGET_DIR=$1/source/target quietly "$1/source/scripts/install.sh" --prefix "$1" --afl bundled
  echo "$commit" >"$1/lib/bayzzer/commit"
  rm -rf "$1/source"
}

once "$target/benchmark/commit-$commit" install_commit >&2
echo "$target/benchmark/commit-$commit"

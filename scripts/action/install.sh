#!/usr/bin/env bash
# install.sh PREFIX: installs Bayzzer for the GitHub action, unless its cache has brought it back.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=scripts/lib/afl.sh
source "$root/scripts/lib/afl.sh"

prefix=$1
need_packages git jq
# The cache holds no system package.
need_llvm "$bundled_llvm"
[[ -x $prefix/bin/bayzzer ]] || "$root/scripts/install.sh" --prefix "$prefix" --afl bundled --svf no >/dev/null
echo "$prefix/bin" >>"$GITHUB_PATH"

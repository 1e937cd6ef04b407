#!/usr/bin/env bash
# Builds afl-fuzz with our optional patch once, and prints its path.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/afl.sh
source "$root/scripts/lib/afl.sh"

folder=$target/benchmark/patched-afl
{
  copy_bundled_afl "$folder" "$bundled_llvm"
  copy_patched_fuzzer "$folder"
} >&2
echo "$folder/afl-fuzz"

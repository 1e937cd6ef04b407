#!/usr/bin/env bash
# Runs the end-to-end tests on each named release of clang; by default, on those that
# scripts/test.sh leaves out. Each is installed first, and takes some minutes.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"
cd "$root"

(($# > 0)) || set -- 15 16 17 18 20 21
need_cargo
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0
failed=()
for release in "$@"; do
  say "Testing with clang $release"
  # Here, so that a failure is not repeated by every test.
  scripts/install.sh --prefix "$target/tmp/prefix-llvm$release" --afl bundled --llvm "$release" --svf yes >/dev/null &&
    TEST_LLVM=$release cargo test --locked --test suite other_clang:: ||
    failed+=("$release")
done
((${#failed[@]} == 0)) || fail "the tests fail with clang ${failed[*]}" "see their output above"

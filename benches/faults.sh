#!/usr/bin/env bash
# Counts the faults that AFL++ finds with and without Bayzzer; see benches/README.md.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"
# shellcheck source=benches/faults/python.sh
source "$root/benches/faults/python.sh"

need_python
if [[ ${1:-} =~ ^(build|run|aim|compare|rates)$ ]]; then
  need_packages cppcheck flawfinder
  if ! command -v bayzzer >/dev/null; then
    say "No bayzzer is on PATH, so this checkout's is used"
    "$root/scripts/install.sh" --prefix "$target/benchmark/prefix" --afl bundled >/dev/null
    PATH=$target/benchmark/prefix/bin:$PATH
  fi
fi
exec "$venv/bin/python" -P -m faults "$@"

#!/usr/bin/env bash
# Installs what is missing, then checks formatting and lints, and runs every test.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
cd "$root"

need_cargo
need_packages clang-format-19 shellcheck
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

say "Formatting and lints"
cargo fmt --check
find benches llvm-pass scripts src tests -name seeds -prune -o \
  \( -name '*.js' -o -name '*.c' -o -name '*.cpp' -o -name '*.h' \) -print0 |
  xargs -0 clang-format-19 --dry-run --Werror
find .ci/run benches scripts tests \( -name '*.sh' -o -name run \) -print0 | xargs -0 shellcheck -x

# Setting up and the benchmark's tests leave the cores idle at times, which Rust's builds fill.
say "Setting up, and running clippy"
need_packages build-essential
{
  cargo build --quiet --locked --release
  nice cargo clippy --quiet --locked --all-targets -- -D warnings
  nice cargo test --quiet --locked --no-run
} &
trap wait EXIT
scripts/install.sh --prefix "$target/tmp/prefix" --afl bundled --svf yes >/dev/null
tests/tool.sh all

say "The benchmark's lints and tests"
need_packages procps strace
(
  # shellcheck source=benches/faults/python.sh
  source "$root/benches/faults/python.sh"
  need_python
  cd benches/faults
  "$venv/bin/ruff" format --no-cache --check --config pyproject.toml . "$root/tests/programs"
  "$venv/bin/ruff" check --no-cache --config pyproject.toml . "$root/tests/programs"
  "$venv/bin/mypy" --strict --cache-dir "$target/benchmark/mypy" .
  PATH=$target/tmp/prefix/bin:$PATH "$venv/bin/pytest" --quiet
)
wait $!

say "Tests"
# Many tests wait for a campaign's clock.
RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(nproc) + 1))} cargo test --locked

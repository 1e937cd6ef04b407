#!/usr/bin/env bash
# Each release, built from this repository's history; prints the folder that holds release-COMMIT.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

# With a build folder of its own, since Cargo would take its plugin for this checkout's.
install_release() {
  say "Building the release $commit"
  git -C "$root" cat-file -e "$commit" 2>/dev/null ||
    fail "this clone lacks the commit $commit" "run git fetch --unshallow"
  mkdir -p "$1/source"
  git -C "$root" archive "$commit" | tar -x -C "$1/source"
  # Its dependencies are mostly this checkout's.
  need_cargo
  quietly cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$target"
  mkdir "$1/source/target"
  cp -a "$target/release" "$1/source/target"
  rm -rf "$1"/source/target/release/.fingerprint/bayzzer-*
  # Its speed is no matter, and optimising it would take minutes.
  mkdir -p "$1/source/.cargo"
  echo 'profile.release.package.bayzzer.opt-level = 0' >"$1/source/.cargo/config.toml"
  quietly env --chdir "$1/source" CARGO_TARGET_DIR="$1/source/target" \
    "$1/source/scripts/install.sh" --prefix "$1/prefix" --afl bundled --svf no
  rm -rf "$1/source"
}

for commit in 314ea6c a612cbf; do
  once "$downloads/release-$commit" install_release
done
echo "$downloads"

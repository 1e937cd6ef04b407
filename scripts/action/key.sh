#!/usr/bin/env bash
# Prints the key under which the GitHub action caches its installation, as a step's output.
set -euo pipefail
cd "$(dirname "$0")/../.."

hash=$(
  {
    cat /etc/os-release
    uname -m
    find Cargo.* build.rs datalog llvm-pass scripts src -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
  } | sha256sum
)
echo "key=bayzzer-${hash:0:32}"

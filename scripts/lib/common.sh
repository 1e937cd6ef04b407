# shellcheck shell=bash
# Shared by the scripts: messages, system packages and sources from crates.io.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
# Third-party sources and their builds. They take minutes, so all checkouts share them.
downloads=${XDG_CACHE_HOME:-$HOME/.cache}/bayzzer/third-party
export root target downloads

say() { printf '==> %s\n' "$*" >&2; }

# fail CAUSE FIX
fail() {
  printf 'bayzzer: %s\n  fix: %s\n' "$1" "$2" >&2
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  local log status=0
  log=$(mktemp)
  "$@" >"$log" 2>&1 || status=$?
  if ((status != 0)); then
    tail -n 40 "$log" >&2
  fi
  rm -f "$log"
  return "$status"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=()
  command -v dpkg-query >/dev/null || return 0 # elsewhere, the build says what it lacks
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  {
    quietly as_root apt-get update &&
      quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}"
  } || fail "cannot install ${missing[*]}" "as root, run: apt-get install ${missing[*]}"
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

need_cargo() {
  command -v cargo >/dev/null || PATH=$HOME/.cargo/bin:$PATH
  command -v cargo >/dev/null || fail "cargo is not on PATH" "install Rust 1.89 or later with rustup"
}

# once FOLDER COMMAND...: has COMMAND fill FOLDER, which it gets as its last argument, unless an
# earlier run finished that. Parallel runs wait for each other.
once() {
  local folder=$1
  shift
  mkdir -p "$(dirname "$folder")"
  (
    flock 9
    if [[ ! -e $folder/.finished ]]; then
      rm -rf "$folder"
      "$@" "$folder"
      touch "$folder/.finished"
    fi
  ) 9>"$folder.lock"
}

# unpack_crate NAME VERSION SHA256 FOLDER: through Cargo, so that its registry settings apply.
unpack_crate() {
  local name=$1 version=$2 checksum=$3 folder=$4 work
  need_cargo
  work=$(mktemp -d)
  cat >"$work/Cargo.toml" <<TOML
[workspace]
[package]
name = "download"
edition = "2021"
[lib]
path = "Cargo.toml"
[dependencies]
$name = { version = "=$version", default-features = false }
TOML
  quietly cargo vendor --respect-source-config --manifest-path "$work/Cargo.toml" "$work/vendor" ||
    fail "cannot download the crate $name $version" "check that cargo can reach its registry"
  grep -q "\"$checksum\"" "$work/Cargo.lock" ||
    fail "the crate $name $version has an unexpected checksum" "check which registry cargo uses"
  mv "$work/vendor/$name" "$folder"
  rm -rf "$work"
}

# runs_of INSTANCE: the plugin's count if there is one. AFL++'s lacks the worker's runs, and has spared ones.
runs_of() {
  { cat "$1/bayzzer/progress.json" "$1/fuzzer_stats" 2>/dev/null || true; } |
    awk '!runs && /^execs_done|"executions"/ { runs = $NF + 0 } END { printf "%d\n", runs }'
}

#!/usr/bin/env bash
# fetch.sh KIND NAME VERSION SHA256: unpacks a subject's source once, and prints its folder.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=tests/projects/projects.sh
source "$root/tests/projects/projects.sh"

kind=$1 name=$2 version=$3 checksum=$4
folder=$downloads/subject-$name-${checksum:0:12}

# Pip checks the hash before it runs anything from the archive.
unpack_sdist() {
  mkdir "$1"
  echo "$name==$version --hash=sha256:$checksum" >"$1/pinned.txt"
  quietly "$PYTHON" -m pip download --no-deps --no-binary "$name" -r "$1/pinned.txt" -d "$1"
  tar -xf "$1"/*.tar.gz -C "$1" --strip-components 1
}

case $kind in
crate) once "$folder" unpack_crate "$name" "$version" "$checksum" ;;
debian) once "$folder" unpack_debian_source "$name" "$checksum" ;;
pypi) once "$folder" unpack_sdist ;;
project)
  declare -F "fetch_$name" >/dev/null || fail "there is no project $name" "see tests/projects/projects.sh"
  folder=$downloads/project-$name
  once "$folder" "fetch_$name"
  ;;
esac >&2
echo "$folder"

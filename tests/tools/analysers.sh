#!/usr/bin/env bash
# Installs the static analysers that the tests run, and prints a folder to put on PATH.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/expat.sh
source "$root/scripts/lib/expat.sh"

semgrep_version=1.190.0

# The folder "path" keeps the environment's own python off the tests' PATH.
install_semgrep() {
  say "Installing Semgrep $semgrep_version"
  quietly /usr/bin/python3 -m venv "$1"
  quietly "$1/bin/pip" install "semgrep==$semgrep_version"
  mkdir "$1/path"
  ln -s ../bin/semgrep ../bin/pysemgrep "$1/path"
}

mkdir -p "$downloads"
# Tests start together, and apt allows one user at a time.
(
  flock 9
  need_packages clang-19 cppcheck flawfinder gcc git python3-venv
) 9>"$downloads/analysers.lock"
once "$downloads/semgrep-$semgrep_version" install_semgrep
# The real library on which they are run.
once "$downloads/expat-2.1.0" fetch_expat
ln -sfn "$downloads/expat-2.1.0/expat" "$downloads/semgrep-$semgrep_version/expat"
echo "$downloads/semgrep-$semgrep_version/path"

#!/usr/bin/env bash
# actionlint, which checks the GitHub action; prints its folder.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/svf.sh
source "$root/scripts/lib/svf.sh"

install_actionlint() {
  quietly "$(conda_client)" create --yes --prefix "$1" --override-channels --channel conda-forge actionlint=1.7
}

need_packages git jq
once "$downloads/actionlint-1.7" install_actionlint
echo "$downloads/actionlint-1.7/bin"

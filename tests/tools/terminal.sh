#!/usr/bin/env bash
# tmux, which gives the live view a real terminal.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

need_packages tmux
echo /usr/bin

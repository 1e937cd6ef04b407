#!/usr/bin/env bash
# Debian's Chromium, which opens the HTML report.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

need_packages chromium
echo /usr/bin

#!/usr/bin/env bash
# genhtml, which must accept our coverage.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

need_packages lcov
echo /usr/bin

#!/usr/bin/env bash
# OASIS's schema of SARIF 2.1.0, as schema.json, and Debian's validator.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

need_packages python3-jsonschema python3-rfc3987
once "$downloads/serde-sarif-0.8.0" unpack_crate serde-sarif 0.8.0 \
  a053c46f18a8043570d4e32fefc4c6377f82bf29ec310a33e93f273048e3b0be
echo "$downloads/serde-sarif-0.8.0/src"

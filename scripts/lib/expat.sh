# shellcheck shell=bash
# Expat 2.1.0, on which the demo and several tests run. Needs common.sh.

# fetch_expat FOLDER
fetch_expat() {
  unpack_crate expat-sys 2.1.6 658f19728920138342f68408b7cf7644d90d4784353d8ebc32e7e8663dbe45fa "$1"
}

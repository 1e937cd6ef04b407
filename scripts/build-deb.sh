#!/usr/bin/env bash
# Builds a Debian package with the bundled AFL++, and prints its path.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/lib/afl.sh
source "$root/scripts/lib/afl.sh"

usage="usage: scripts/build-deb.sh [--with-svf] [FOLDER]
  --with-svf  include SVF, which is under the AGPL
  FOLDER      where the package goes (default: target)"

svf=no folder=$target
for argument in "$@"; do
  case $argument in
  --with-svf) svf=yes ;;
  -h | --help) echo "$usage" && exit ;;
  -*) fail "unknown argument $argument" "$usage" ;;
  *) folder=$argument ;;
  esac
done

umask 022
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
"$root/scripts/install.sh" --prefix "$tree/usr" --afl bundled --svf "$svf" >/dev/null

# Debian's own places for these.
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"
gzip -9n "$tree"/usr/share/man/man1/*
install -D -m 644 "$root/LICENSE" "$tree/usr/share/doc/bayzzer/copyright"
cp -r "$root/README.md" "$root/CHANGELOG.md" "$root/docs" "$tree/usr/share/doc/bayzzer"

version=$("$tree/usr/bin/bayzzer" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
mkdir "$tree/DEBIAN"
cat >"$tree/DEBIAN/control" <<CONTROL
Package: bayzzer
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$tree/usr" | cut -f 1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)), libc6-dev, zlib1g, clang-$bundled_llvm, libclang-rt-$bundled_llvm-dev, libllvm$bundled_llvm
Recommends: llvm-$bundled_llvm, libc++-$bundled_llvm-dev, libc++abi-$bundled_llvm-dev
Conflicts: afl++
Section: devel
Priority: optional
Description: steers AFL++ towards likely memory errors
 A compiler wrapper and a plugin that rank AddressSanitizer's check sites with
 a Bayesian network. An unpatched AFL++ $bundled_version is included.
CONTROL

package=$folder/bayzzer_${version}_$architecture.deb
mkdir -p "$folder"
chmod -R u+w,go+rX,go-w "$tree"
quietly dpkg-deb --root-owner-group -Zgzip --build "$tree" "$package"
echo "$package"

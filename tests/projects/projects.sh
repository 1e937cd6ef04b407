# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this read its variables
# Real projects, each built by its own unmodified build system with $CC and $CXX. Needs common.sh.
#
# fetch_NAME FOLDER unpacks one. build_NAME runs in a copy of it, leaves valid inputs in "seeds",
# and sets the array "fuzzed" to the command to fuzz.

# shellcheck source=scripts/lib/expat.sh
source "${root:?}/scripts/lib/expat.sh"

projects=(jhead expat oniguruma discount yaml-cpp) fuzzed=()
harnesses=${root:?}/tests/projects

# With lists of its own, so that the system's apt settings stay as they are.
private_apt() {
  local state=${downloads:?}/apt
  apt-get -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
    -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)" "$@"
}

list_debian_sources() {
  local mirror
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
  [[ -n $mirror ]] || fail "this project's source comes from Debian 12" "run this on Debian 12"
  mkdir -p "$1/lists/partial"
  echo "deb-src $mirror bookworm main" >"$1/sources.list"
  quietly private_apt update
}

# unpack_debian_source NAME SHA256 FOLDER: upstream's own tarball, without Debian's patches.
unpack_debian_source() (
  once "$downloads/apt" list_debian_sources
  mkdir -p "$3"
  cd "$3" || exit
  quietly private_apt source --download-only --only-source "$1"
  tarball=$(echo ./*.orig.tar.?z)
  sha256sum --quiet --check <<<"$2  $tarball"
  tar -xf "$tarball" --strip-components 1
)

seed() {
  mkdir -p seeds
  printf '%b' "$2" >"seeds/$1"
}

fetch_jhead() {
  unpack_debian_source jhead 5c5258c3d7a840bf831e22174e4a24cb1de3baf442f7cb73d5ab31b4ae0b0058 "$1"
}

build_jhead() {
  make "-j$(nproc)"
  seed comment.jpg '\xff\xd8\xff\xfe\x00\x07hello\xff\xda\x00\x02\xff\xd9'
  fuzzed=(./jhead @@)
}

# Libtool's default: a shared library, and a script in the program's place.
build_expat() {
  cd expat || return
  sh configure
  make "-j$(nproc)"
  cp -r "$root/scripts/demo/seeds" seeds
  fuzzed=(xmlwf/xmlwf @@)
}

fetch_oniguruma() {
  unpack_crate onig_sys 68.0.1 5c6be7c4f985508684e54f18dd37f71e66f3e1ad9318336a520d7e42f0d3ea8e "$1"
}

build_oniguruma() {
  cmake -S oniguruma -B build -DCMAKE_BUILD_TYPE=Release
  cmake --build build --parallel "$(nproc)"
  "$CC" -O2 -fsanitize=fuzzer -I oniguruma/src "$harnesses/oniguruma.c" \
    -L build -lonig "-Wl,-rpath,\$ORIGIN/build" -o harness
  seed pattern '(a|b+)[c-e]{2,3}'
  fuzzed=(./harness)
}

fetch_discount() {
  unpack_debian_source discount 72c1325ddfc40871d6810f1e272cf2d45b361f26357eb38f170fd04d737bb9f2 "$1"
}

build_discount() {
  # Without this, clang 19 refuses one of its calls.
  CFLAGS="-g -Wno-incompatible-function-pointer-types" sh configure.sh
  make "-j$(nproc)" markdown
  seed page.md '# Title\n\n* one *two* [three](four)\n'
  fuzzed=(./markdown)
}

fetch_yaml-cpp() {
  unpack_debian_source yaml-cpp dc63708605404e0b963e0ca3a9619d1c8270eda2839603e6fa0384e5e51e5312 "$1"
}

build_yaml-cpp() {
  cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DYAML_CPP_BUILD_TESTS=OFF
  cmake --build build --parallel "$(nproc)" --target yaml-cpp-parse
  seed list.yaml 'name: &a [1, two]\nother: *a\n'
  fuzzed=(build/util/parse @@)
}

fetch_libpng() {
  unpack_debian_source libpng1.6 a00e9d2f2f664186e4202db9299397f851aea71b36a35e74910b8820e380d441 "$1"
}

build_libpng() {
  cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DPNG_STATIC=OFF
  cmake --build build --parallel "$(nproc)" --target pngtest
  mkdir -p seeds
  cp pngnow.png seeds
  fuzzed=(build/pngtest @@ /dev/null)
}

fetch_sqlite() {
  unpack_crate libsqlite3-sys 0.30.1 2e99fb7a497b1e3339bc746195567ed8d3e24945ecd636e3619d20b9de9e9149 "$1"
}

build_sqlite() {
  "$CC" -O2 -c sqlite3/sqlite3.c
  "$CC" -O2 -fsanitize=fuzzer -I sqlite3 "$harnesses/sqlite.c" sqlite3.o -o harness
  seed query.sql 'create table t(a); insert into t values(1); select a + 1 from t;'
  fuzzed=(./harness)
}

# enter_project NAME FOLDER: makes FOLDER a fresh copy of the project, and goes there.
enter_project() {
  declare -F "fetch_$1" >/dev/null || fail "there is no project $1" "choose from: ${projects[*]} libpng sqlite"
  need_packages cmake
  once "$downloads/project-$1" "fetch_$1"
  rm -rf "$2"
  mkdir -p "$(dirname "$2")"
  # With their times, or make would try to generate the configure scripts again.
  cp -a "$downloads/project-$1" "$2"
  cd "$2" || return
  # Builds run the tools that they have just built.
  export ASAN_OPTIONS=detect_leaks=0
}

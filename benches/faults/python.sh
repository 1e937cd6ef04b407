# shellcheck shell=bash
# The benchmark's Python, with its pinned packages. Needs common.sh.

requirements=${root:?}/benches/faults/requirements.txt
venv=${downloads:?}/python-$(sha256sum <"$requirements" | cut -c 1-12)
export PYTHONUTF8=1 PYTHONPATH=$root/benches PYTHONPYCACHEPREFIX=${target:?}/benchmark/pycache
# The packages are compiled as they are first imported, which takes seconds if it is not kept.
unset PYTHONDONTWRITEBYTECODE

make_venv() {
  say "Installing the benchmark's Python packages"
  {
    quietly python3 -m venv "$1" &&
      quietly "$1/bin/pip" install --no-compile --no-deps --only-binary :all: -r "$requirements"
  } || fail "cannot install the packages in $requirements" "use Python 3.11, and check that pip reaches its index"
}

need_python() {
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  once "$venv" make_venv
}

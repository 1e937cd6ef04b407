# shellcheck shell=bash
# Fetches SVF from its makers' package, and builds our driver for it. Needs common.sh.

# Few versions are served at a time, so a range is accepted.
svf_package='pysvf>=1.0.0.47,<1.1'
# The LLVM that is linked into SVF. It reads no bitcode of a later release.
svf_llvm=21
# With the C library that SVF needs.
svf_conda_packages=("llvmdev=$svf_llvm" sysroot_linux-64=2.39 libstdcxx libzlib zstd)

# Prints why SVF cannot be installed here; nothing if it can.
svf_obstacle() {
  if [[ $(uname -m) != x86_64 ]]; then
    echo "its set-up supports only x86-64"
  elif [[ ! -e ${downloads:?}/svf/.finished ]] && ! conda_client >/dev/null; then
    echo "it needs conda-forge's packages, and none of micromamba, mamba and conda is on PATH"
  fi
}

# The folder gets SVF's and LLVM's headers, and in "run" all that the driver loads.
fetch_svf() {
  local folder=$1 work=$1/work release
  say "Fetching SVF; this downloads some hundreds of megabytes, once"
  need_packages unzip
  python3 -m pip --version >/dev/null 2>&1 || need_packages python3-pip
  mkdir -p "$work" "$folder/run"
  # Only the wheel's C++ libraries are used, so this machine's Python does not matter.
  quietly python3 -m pip download --no-deps --only-binary :all: --python-version 3.11 \
    --platform manylinux2014_x86_64 --dest "$work" "$svf_package"
  unzip -q "$work"/pysvf-*.whl 'pysvf/SVF/*' -d "$work"
  quietly "$(conda_client)" create --yes --prefix "$work/conda" \
    --override-channels --channel conda-forge "${svf_conda_packages[@]}"

  release=$work/pysvf/SVF/Release-build
  cp -L "$release"/lib/{libSvfCore.so.3,libSvfLLVM.so.3,extapi.bc} "$release/../z3.obj/bin/libz3.so" \
    "$work"/conda/lib/{libstdc++.so.6,libgcc_s.so.1,libz.so.1,libzstd.so.1} \
    "$work"/conda/x86_64-conda-linux-gnu/sysroot/lib64/{ld-linux-x86-64.so.2,lib{c,m}.so.6,libpthread.so.0} \
    "$folder/run"
  mv "$release/include" "$folder/include"
  cp -rL "$work"/conda/include/{llvm,llvm-c} "$folder/include"
  rm -rf "$work"
}

# copy_svf FOLDER
copy_svf() {
  local build=${target:?}/svf
  once "$downloads/svf" fetch_svf
  say "Building the SVF driver"
  mkdir -p "$build"
  ln -sfn "${root:?}/llvm-pass" "$build/source"
  ln -sfn "$downloads/svf" "$build/package"
  quietly flock "$build" make -s -k -C "$build" -f source/svf/Makefile "-j$(nproc)" PACKAGE=package
  cp -r "$downloads/svf/run" "$1"
  cp "$build/driver" "$root/llvm-pass/svf/README.md" "$1"
}

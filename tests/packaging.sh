#!/usr/bin/env bash
# Installs HEAD in each way that users can, removes the sources and their build, and then trains and
# predicts. Usage: packaging.sh [deb] [archive] [git] [fetch] [wheel]; by default all but the last,
# which tries what `make wheel` has built.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
exec 3>&2
trap '[ $? -eq 0 ] || tail -n 40 "$work/last.log" >&3; rm -rf "$work"' EXIT
cd "$work"
[ $# -gt 0 ] || set -- deb archive git fetch
# With the flags of make's own build, pip's finds its objects in ccache.
export CXX=${CXX:-c++} SKBUILD_CMAKE_DEFINE=UNET_WERROR=${WERROR:-OFF}

build_examples() { # build_examples SOURCE FOLDER CMAKE_OPTIONS...
  cmake -G Ninja -S "$1" -B "$2" "${@:3}" >/dev/null
  cmake --build "$2"
}

make_packages() {
  [ ! -d packages ] || return 0
  git clone -q "$repository" source
  make -C source package
  mv source/build/package packages
  rm -rf source
}

try_prefix() { # try_prefix PREFIX NAME
  local examples=$1/share/doc/libunet/examples
  build_examples "$examples" "$2-examples" -DCMAKE_PREFIX_PATH="$1" -DCMAKE_BUILD_TYPE=Release
  "$repository/tests/examples.sh" "$1/bin" "$2-examples"
  mkdir -p text
  for part in train valid; do cp "$1/share/doc/libunet/README.md" text/$part.txt; done
  "$2-examples/language_model" train text --embedding 16 --hidden 16 --batch-size 4 --epochs 1 \
    --devices cpu,cpu --out "$2-language"
  "$2-examples/language_model" generate "$2-language" --prompt "The network"

  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name unet.pc)")
  export PKG_CONFIG_PATH
  # shellcheck disable=SC2046
  cc -std=c99 -pedantic -Wall -Werror "$examples/infer.c" $(pkg-config --cflags --libs unet) -o infer
  # shellcheck disable=SC2046
  c++ "$examples/own_network.cpp" $(pkg-config --cflags --libs unet-cpp) -o own_network
  LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. ./own_network --version
}

try_python() { # try_python ENVIRONMENT
  PATH=$work/$1/bin:$PATH python - "$1" <<'PYTHON'
import importlib.util, subprocess, sys
import libunet

assert importlib.util.find_spec("torch") is None
data, out = f"{sys.argv[1]}-data", f"{sys.argv[1]}-run"
subprocess.run(["unet_shapes", data, "--count", "40", "--size", "48"], check=True)
run = libunet.train(data, arch="tiny", devices=["cpu", "cpu"], batch_size=8, epochs=25, lr=3e-3, cache_size=0, out=out)
assert run.history[-1]["dice"] > 0.5 and run.model.predict(f"{data}/images/0000.png").max() > 0
subprocess.run(["unet_predict", out, f"{data}/images", "--out", f"{out}/masks"], check=True)
PYTHON
}

for way in "$@"; do
  echo "== $way"
  case $way in
    deb)
      make_packages
      dpkg-deb --extract packages/*.deb root
      try_prefix "$work/root/usr" deb
      ;;
    archive)
      make_packages
      mkdir unpacked
      tar -xzf packages/*.tar.gz -C unpacked --strip-components 1
      try_prefix "$work/unpacked" archive
      ;;
    wheel)
      python3 -m venv wheel
      wheel/bin/pip install --quiet "$repository"/build/wheel/*.whl
      try_python wheel
      # Only the C and C++ libraries come from outside.
      ldd wheel/lib/*/site-packages/libunet/{bin/*,*.so} | grep '=>' | grep -v site-packages/libunet |
        awk '$1 !~ /^lib(c|dl|gcc_s|m|pthread|resolv|rt|stdc\+\+)\.so/ {print; outside = 1} END {exit outside}'
      ;;
    git)
      python3 -m venv git
      git/bin/pip install --quiet "git+file://$repository"
      try_python git
      ;;
    fetch)
      cp -r "$repository/examples" project
      build_examples project fetched -DUNET_GIT="file://$repository"
      "$repository/tests/examples.sh" fetched/_deps/unet-build/bin fetched
      ;;
    *) echo "there is no way '$way'" >&2; exit 2 ;;
  esac >last.log 2>&1
  echo ok
done

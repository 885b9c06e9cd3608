#!/usr/bin/env bash
# Prints the path of a Python with the tools for a purpose, which the first call installs in the
# user's cache. Usage: python.sh [tests | wheel]
set -euo pipefail
declare -A tools=(
  [tests]="nanobind==3.1.0 nanobind-backend==1.0.0 numpy==2.2.6 pillow==11.3.0 pytest==8.4.2
           ipykernel==6.30.1 nbclient==0.10.2 onnx==1.19.1 onnxruntime==1.23.2 tifffile==2025.5.10
           scikit-image==0.25.2 shapely==2.1.2"
  [wheel]="nanobind==3.1.0 scikit-build-core==1.2.1 auditwheel==6.8.2 patchelf==0.19.3.0 wheel==0.45.1"
)
wanted=${tools[${1:-tests}]}
# Checkouts that want other versions do not undo each other's.
home=${XDG_CACHE_HOME:-$HOME/.cache}/libunet-python-$(cksum <<<"$wanted" | cut -d' ' -f1)

if [ ! -e "$home/installed" ]; then
  "$(dirname "$0")/packages.sh" python
  echo "Installing Python's tools for the ${1:-tests} into $home" >&2
  "${PYTHON:-python3}" -m venv --clear "$home"
  # shellcheck disable=SC2086
  "$home/bin/pip" install --quiet --disable-pip-version-check $wanted >&2
  touch "$home/installed"
fi
echo "$home/bin/python"

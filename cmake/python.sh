#!/usr/bin/env bash
# Prints the path of a Python that can build and test the package, which the first call installs in
# the user's cache.
set -euo pipefail
wanted="nanobind==2.9.2 numpy==2.2.6 pillow==11.3.0 pytest==8.4.2 ipykernel==6.30.1 nbclient==0.10.2
        onnx==1.19.1 onnxruntime==1.23.2 tifffile==2025.5.10 scikit-image==0.25.2 shapely==2.1.2"
home=${XDG_CACHE_HOME:-$HOME/.cache}/libunet-python

if [ "$(cat "$home/installed" 2>/dev/null)" != "$wanted" ]; then
  "$(dirname "$0")/packages.sh" python
  echo "Installing the Python package's test tools into $home" >&2
  "${PYTHON:-python3}" -m venv --clear "$home"
  # shellcheck disable=SC2086
  "$home/bin/pip" install --quiet --disable-pip-version-check $wanted >&2
  echo "$wanted" >"$home/installed"
fi
echo "$home/bin/python"

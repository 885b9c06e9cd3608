#!/usr/bin/env bash
# Compares the tools with fastai: on the CPU, on the simulator if it is built, and on a GPU if there
# is one. Then opens their outputs as users will, and runs them under the launchers.
# Usage: run.sh BUILD_FOLDER
set -euo pipefail
here=$(dirname "$0")
build=$1

"$here/python" "$here/parity.py" --bin "$build/bin"
"$here/python" "$here/parity.py" --bin "$build/bin" --extra="--stream-tail 10 --recompute all"
if [ -d "$build/sim/bin" ]; then
  "$here/python" "$here/parity.py" --bin "$build/sim/bin" --devices 0
  "$here/python" "$here/parity.py" --bin "$build/sim/bin" --devices 0,1 sync-bn spatial fine-tune classify ce+dice
  if nvidia-smi -L >/dev/null 2>&1; then
    "$here/python" "$here/parity.py" --bin "$build/bin" --devices 0
  fi
fi
"$here/python" "$here/interchange.py" --bin "$build/bin"
"$here/python" "$here/outputs.py" --bin "$build/bin"
"$here/python" "$here/language_model.py" --bin "$build/bin"
"$here/python" "$here/nnunet.py" --bin "$build/bin"
"$here/launchers.sh" "$build/bin"

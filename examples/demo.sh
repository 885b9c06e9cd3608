#!/usr/bin/env bash
# Generates images, trains a small U-Net on them, and predicts masks for some that it has not seen.
# Usage: demo.sh TOOLS_FOLDER OUTPUT_FOLDER
set -euo pipefail
bin=$1
out=$2

rm -rf "$out"/{shapes,unseen,run,masks}
"$bin/unet_shapes" "$out/shapes" --count 600 --size 64
"$bin/unet_shapes" "$out/unseen" --count 8 --size 256 --seed 1

"$bin/unet_train" "$out/shapes" --arch tiny --epochs 12 --batch-size 8 --lr 3e-3 --no-augment \
  --out "$out/run"
"$bin/unet_predict" "$out/run/model.safetensors" "$out/unseen/images" --out "$out/masks" --overlay

echo
echo "The masks and overlays of unseen images are in $out/masks."
echo "The report is $out/run/report.html."

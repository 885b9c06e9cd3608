#!/usr/bin/env bash
# Runs the built examples as a new user would.
# Usage: examples.sh TOOLS_FOLDER EXAMPLES_FOLDER
set -euo pipefail
tools=$1
examples=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache

# above FILE COLUMN LEAST: the last row of a CSV file has more than that.
above() {
  awk -F, -v name="$2" -v least="$3" 'NR == 1 {for (i = 1; i <= NF; i++) if ($i == name) at = i}
    END {if (!at || $at <= least) {print name " is " $at; exit 1}}' "$1"
}

"$tools/unet_shapes" "$work/data" --count 40 --size 48
short=("$work/data" --batch-size 8 --lr 1e-2 --epochs 25 --no-augment)

"$tools/unet_train" "${short[@]}" --arch tiny --lr 3e-3 --devices cpu --out "$work/tiny"
"$tools/unet_predict" "$work/tiny" "$work/data/images" --devices cpu --out "$work/masks"
"$examples/infer" "$work/tiny/model.safetensors" | tee "$work/counts"
# The disc has 1,941 of the 19,200 pixels.
awk '/^background/ {found = $2 > 16200 && $2 < 18200} END {exit !found}' "$work/counts"

"$examples/own_network" "${short[@]}" --devices cpu,cpu --monitor worst_recall --out "$work/own"
# Calling everything background finds nothing of the other classes, and has a Dice score of 0.23.
above "$work/own/history.csv" worst_recall 0
above "$work/own/history.csv" dice 0.3
"$examples/own_network" predict "$work/own" "$work/data/images" --devices cpu --out "$work/own-masks"
test -s "$work/own-masks/0039.png"
"$examples/own_network" eval "$work/own" "$work/data" --devices cpu --json | grep worst_recall

# One byte short of what the plain step needs, it is recomputed, to the same bits.
deep=("$examples/network_traits" "$work/data" --batch-size 8 --epochs 2 --devices cpu --threads 1)
plain=$("${deep[@]}" --dry-run --json | grep -oP '"peak_bytes":\K[0-9]+')
"${deep[@]}" --out "$work/deep"
"${deep[@]}" --memory-limit $((plain - 1)) --out "$work/short" 2>&1 | grep 'encoder recomputed'
cmp "$work"/{deep,short}/model.safetensors

(cd "$work" && "$examples/own_loop" 2>&1) | tee "$work/loop"
awk '/the loss fell/ {learnt = $5 > 0.5 && $7 < 0.1} END {exit !learnt}' "$work/loop"
test -s "$work/mlp.safetensors"

"$examples/new_op"
"$examples/new_op" "${short[@]}" --devices cpu --out "$work/op"
above "$work/op/history.csv" dice 0.3

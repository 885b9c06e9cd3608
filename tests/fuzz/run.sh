#!/usr/bin/env bash
# Runs each libFuzzer target. Corpora and findings stay in the build folder.
# Usage: run.sh BUILD_FOLDER SECONDS_EACH
set -euo pipefail
mkdir -p "$1"/tests/fuzz/corpus/{plans,pth,volume}
for results in "$(dirname "$0")"/../nn/volume/nnunet/*/results; do
  cat "$results"/{plans,dataset}.json | sed -z 's/}\n{/, /' >"$1/tests/fuzz/corpus/plans/$(basename "${results%/*}")"
done
cp "$(dirname "$0")"/../nn/weights/pth/*.pth "$1/tests/fuzz/corpus/pth"
cp "$(dirname "$0")"/../data/volumes/recorded/files/*.n* "$1/tests/fuzz/corpus/volume"
cd "$1/tests/fuzz"

./unet_fuzz_seeds corpus
for name in codes exif image labels plans pth safetensors shapes text volume; do
  ./fuzz_$name corpus/$name -max_total_time="$2" -max_len=4096 -timeout=10 >$name.log 2>&1 ||
    { tail -n 40 $name.log; exit 1; }
  echo "$name: $(tail -n 1 $name.log)"
done

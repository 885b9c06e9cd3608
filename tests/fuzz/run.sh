#!/usr/bin/env bash
# Runs each libFuzzer target. Corpora and findings stay in the build folder.
# Usage: run.sh BUILD_FOLDER SECONDS_EACH [JOBS]
set -euo pipefail
mkdir -p "$1"/tests/fuzz/corpus/{plans,pth,volume}
for results in "$(dirname "$0")"/../nn/volume/nnunet/*/results; do
  cat "$results"/{plans,dataset}.json | sed -z 's/}\n{/, /' >"$1/tests/fuzz/corpus/plans/$(basename "${results%/*}")"
done
cp "$(dirname "$0")"/../nn/weights/pth/*.pth "$1/tests/fuzz/corpus/pth"
cp "$(dirname "$0")"/../data/volumes/recorded/files/*.n* "$1/tests/fuzz/corpus/volume"
cd "$1/tests/fuzz"

./unet_fuzz_seeds corpus
fuzz() { # fuzz SECONDS NAME
  "./fuzz_$2" "corpus/$2" -max_total_time="$1" -max_len=4096 -timeout=10 >"$2.log" 2>&1 ||
    { tail -n 40 "$2.log"; return 1; }
  echo "$2: $(tail -n 1 "$2.log")"
}
export -f fuzz
printf '%s\n' codes exif image labels plans pth safetensors shapes text volume |
  xargs -n 1 -P "${3:-1}" bash -c 'fuzz "$@"' fuzz "$2"

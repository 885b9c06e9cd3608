#!/usr/bin/env bash
# Checks and times libunet's CUDA path on one card, with no network or packages.
#
#   run.sh FOLDER [PART...]      writes FOLDER/gpu-kit.tar.gz, with summary.txt and every log
#
# The parts, with the most valuable first, are steps, ops, volumes, ranks, engines, memory and extras; by default all.
# None takes over eight minutes. A later call adds to the archive.
#
# It needs NVIDIA's driver, cuBLAS, cuDNN 9 and NCCL for the same CUDA as the build: installed, on LD_LIBRARY_PATH,
# or inside PyTorch. With UNET_REHEARSE=BUILD/sim it takes the simulator's programs, and small sizes.
set -uo pipefail
kit=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=parts.sh
. "$kit/parts.sh"

[ $# -gt 0 ] || { sed -n '2,10s/^# \?//p' "$0" >&2; exit 2; }
mkdir -p "$1" || exit 2
archive=$(realpath "$1")/gpu-kit.tar.gz
shift
[ $# -gt 0 ] || set -- "${parts[@]}"
for part; do
  [[ " ${parts[*]} " = *" $part "* ]] || { echo "There is no part '$part', only: ${parts[*]}." >&2; exit 2; }
done

work=$(mktemp -d)
results=$work/gpu-kit
mkdir "$results"
[ ! -f "$archive" ] || tar -xzf "$archive" -C "$work"
pack() { tar -czf "$archive.new" -C "$work" gpu-kit && mv "$archive.new" "$archive"; }
trap 'pack; rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache PYTHONUNBUFFERED=1

if [ -n "${UNET_REHEARSE:-}" ]; then
  ln -s "$(realpath "$UNET_REHEARSE")"/{bin,tests} "$work"
  tests=$work/tests/unet_sim_tests bench=$kit/../../bench
  rehearse
else
  tar -xJf "$kit/programs.tar.xz" -C "$work" || exit 1
  tests=$work/tests/unet_tests bench=$kit/bench
  # The machine's own libraries come first, since they suit its C library.
  installed=$(PATH=$PATH:/sbin ldconfig -p)
  for library in "$work"/lib/*; do
    ! grep -qF "${library##*/} " <<<"$installed" || rm "$library"
  done
  wheels=$(python3 -c 'import glob, nvidia
print(":".join(d for p in nvidia.__path__ for d in glob.glob(p + "/*/lib")))' 2>/dev/null)
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$work/lib${wheels:+:$wheels}
fi
PATH=$work/bin:$PATH:/usr/local/cuda/bin

failed=0
say() { printf '%s\n' "$*" | tee -a "$results/summary.txt"; }
skip() { say "skipped $part/$1: $2"; }

# step NAME SECONDS COMMAND...: a program, or a function of parts.sh. Status 77 means that it was skipped.
step() {
  local log=$results/$part/$1.log start=$SECONDS left=$((deadline - SECONDS)) status=0
  [ $left -gt 5 ] || { skip "$1" "the part's time is up"; return; }
  timeout -k 5 $(($2 < left ? $2 : left)) bash -c 'set -eo pipefail; "$@"' - "${@:3}" >"$log" 2>&1 || status=$?
  case $status in
    0) say "ok      $part/$1 ($((SECONDS - start)) s)" ;;
    77) skip "$1" "$(tail -n 1 "$log")"; return ;;
    124 | 137) say "FAILED  $part/$1: not done after $((SECONDS - start)) s"; failed=1 ;;
    *) say "FAILED  $part/$1 (status $status)"; say "$(grep -m 20 -E 'FAILED|[Ee]rror' "$log")"; failed=1 ;;
  esac
  say "$(tail -n 3 "$log" | sed 's/^/        /')"
  pack
}

export work results tests bench
# shellcheck disable=SC2046
export -f $(compgen -A function)
say "== $(date -u +%FT%TZ): $(nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader 2>/dev/null ||
  echo "no card${UNET_REHEARSE:+; a rehearsal on the simulator, whose times mean nothing}")"
unet_shapes "$work/shapes" --count "$images" --size "$small" >/dev/null || exit 1
train probe --arch tiny --epochs 0 >"$results/probe.log" 2>&1 || { say "FAILED: $(tail -n 1 "$results/probe.log")"; exit 1; }
for part; do
  deadline=$((SECONDS + 465))
  mkdir -p "$results/$part"
  "part_$part"
done
say "$(grep -c '^ok' "$results/summary.txt") ok, $(grep -c '^skipped' "$results/summary.txt") skipped and" \
  "$(grep -c '^FAILED' "$results/summary.txt") failed so far, in $archive"
exit $failed

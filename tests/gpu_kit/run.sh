#!/usr/bin/env bash
# Checks and times libunet's CUDA path, with no network or packages.
# It needs NVIDIA's driver, cuBLAS, cuDNN 9 and NCCL for the same CUDA as the build: installed, on LD_LIBRARY_PATH,
# or inside PyTorch. Usage: run.sh [FOLDER_FOR_LOGS]
set -uo pipefail
kit=$(cd "$(dirname "$0")" && pwd)
logs=${1:-$kit/logs}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache
mkdir -p "$logs"
tar -xzf "$kit/programs.tar.gz" -C "$work" || exit 1

# The machine's own libraries come first, since they suit its C library.
installed=$(PATH=$PATH:/sbin ldconfig -p)
for library in "$work"/lib/*; do
  ! grep -qF "${library##*/} " <<<"$installed" || rm "$library"
done
wheels=$(python3 -c 'import glob, nvidia
print(":".join(d for p in nvidia.__path__ for d in glob.glob(p + "/*/lib")))' 2>/dev/null)
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$work/lib${wheels:+:$wheels}

failed=0
# step NAME SECONDS COMMAND...
step() {
  local start=$SECONDS
  if timeout "$2" "${@:3}" >"$logs/$1.log" 2>&1; then
    echo "ok      $1 ($((SECONDS - start)) s)"
  else
    echo "FAILED  $1 (status $?)"
    grep -m 20 -E 'FAILED|[Ee]rror' "$logs/$1.log"
    failed=1
  fi
  tail -n 3 "$logs/$1.log" | sed 's/^/        /'
}

nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader 2>/dev/null
"$work/bin/unet_shapes" "$work/shapes" --count 256 --size 256 || exit 1
train=("$work/bin/unet_train" "$work/shapes" --devices 0 --pretrained none)
step gpu 10 "${train[@]}" --arch tiny --epochs 0 --out "$work/probe"
[ $failed = 0 ] || exit 1

step doctor 30 "$work/bin/unet_doctor"
step tests 300 "$work/tests/unet_tests" --gtest_filter='*gpu_*' --gtest_brief=1

sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer)
for tool in memcheck racecheck; do
  if [ -z "$sanitizer" ]; then
    echo "skipped $tool: there is no compute-sanitizer"
  else
    step $tool 90 "$sanitizer" --tool $tool --error-exitcode 1 "$work/tests/unet_tests" --gtest_brief=1 \
      --gtest_filter='*gpu_bf16-Conv/*:Training*:Infer.Tiles*:Infer.Flips*'
  fi
done

for precision in auto fp16 fp32; do
  step train-$precision 60 "${train[@]}" --arch resnet34 --epochs 2 --steps-per-epoch 50 --lr 3e-4 --precision $precision \
    --out "$work/$precision"
done
for option in no-graph tune profile; do
  step train-$option 60 "${train[@]}" --arch resnet34 --epochs 2 --steps-per-epoch 50 --lr 3e-4 --$option --out "$work/$option"
done
for arch in resnet34 convnext_atto efficientnet_b0; do
  step smp-$arch 60 "${train[@]}" --decoder smp --arch $arch --epochs 2 --steps-per-epoch 50 --profile --out "$work/$arch"
done
step replay-is-exact 5 cmp "$work"/{auto,no-graph}/model.safetensors
step kernels 180 "$work/tests/unet_bench" --devices 0 --benchmark_min_time=0.05
step predict 20 "$work/bin/unet_predict" "$work/auto" "$work/shapes/images" --devices 0 --out "$work/masks"
step eval 20 "$work/bin/unet_eval" "$work/auto" "$work/shapes" --devices 0 --tile 160 --tta

step restore 60 "$work/bin/unet_train" "$work/shapes/images" --devices 0 --pretrained none --task restore \
  --scale 2 --size 128 --arch xresnet18 --blur --norm spectral --self-attention --epochs 1 --out "$work/restore"

if python3 -c 'import torch' 2>/dev/null; then
  step against-pytorch 580 python3 -B "$kit/bench/peers.py" --gpu --bin "$work/bin"
else
  echo "skipped against-pytorch: there is no PyTorch"
fi
exit $failed

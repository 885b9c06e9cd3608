# What the GPU kit does. run.sh reads it.
# shellcheck shell=bash disable=SC2034,SC2154
parts=(steps ops volumes ranks engines memory extras)

export arch=resnet34 large=800 small=256 huge=3000x6000 batch=8 images=256 steps=50 limit_mib=11264
# Answering "background" everywhere scores 0.22. In these 100 steps at 256x256, on the CPU, fastai's network finds the
# shapes but not yet their kinds, and scores 0.41. smp's score 0.43 to 0.72.
export min_dice=0.3
export words=500000 language_sizes=
export volume_tests='Conv3d*gpu_*:ConvTranspose3d*gpu_*:AvgPool3d*gpu_*:*InstanceNorm*gpu_*:NnUNetOn*gpu_*:*Volume*gpu_*:*Patch*gpu_*'
export UNET_FULL_SIZE=1 op_tests='*gpu_*'
on_ranks='*Ranks*:*Spatial*:*SplitImages*:*ResumeOn*:*Speed.Replayed*:*Speed.Compressed*'  # The tests with several.
rehearse() {
  arch=tiny large=32 small=32 huge=128x64 batch=4 images=10 steps=3 min_dice=0 UNET_FULL_SIZE=0 op_tests='Bias*gpu_bf16:Lstm*gpu_bf16'
  on_ranks='*StepsOnTheSum*' words=300 language_sizes='--embedding 8 --hidden 8 --batch-size 4 --seq-len 20'
  volume_tests='AvgPool3d*gpu_bf16'
}

# ---- What steps are made of ----

# train RUN OPTION...
train() {
  unet_train "$work/shapes" --devices 0 --pretrained none --arch "$arch" --batch-size "$batch" --epochs 2 \
    --steps-per-epoch "$steps" --lr 1e-3 --out "$work/$1" "${@:2}"
}

# The same, and it must have learnt. Its history and its trace are kept.
learn() {
  train "$@"
  for file in history.csv trace.json; do
    [ ! -f "$work/$1/$file" ] || cp "$work/$1/$file" "$results/$1-$file"
  done
  awk -F, -v least="$min_dice" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
    NR == 2 { first = $2 } END { print "loss " first " to " $2 ", Dice " $at["dice"] ", " $NF " images/s"
    exit !($2 < first && $at["dice"] >= least) }' "$work/$1/history.csv"
}

same_model() { cmp "$work/$1/model.safetensors" "$work/$2/model.safetensors" && echo "$1 and $2 have the same bits"; }

# gtest FILTER [WRAPPER...]
gtest() {
  local passed skipped
  "${@:2}" "$tests" --gtest_filter="$1" | tee "$work/gtest.log"
  passed=$(grep -c '^\[       OK \]' "$work/gtest.log" || true)
  skipped=$(grep -c '^\[  SKIPPED \].* ms)$' "$work/gtest.log" || true)
  echo "$passed passed, $skipped skipped"
  [ "$passed" -gt 0 ] || return 77
}

has_pytorch() {
  python3 -c 'import sys, torch; sys.exit(not (torch.cuda.is_available() or sys.argv[1]))' "${UNET_REHEARSE:-}" ||
    { echo "there is no PyTorch for the card"; return 77; }
}

against_pytorch() {
  has_pytorch
  python3 -B "$bench/pytorch_training.py" --bin "$work/bin" --size "$large" --batch "$batch" \
    ${UNET_REHEARSE:+--cpu --steps 1} "$@"
}

volumes_against_pytorch() {
  has_pytorch
  python3 -B "$bench/pytorch_volumes.py" --bin "$work/bin" ${UNET_REHEARSE:+--cpu --size 16 --steps 3} "$@"
}

sanitized() {
  compute-sanitizer unet_train "$work/shapes" --devices 0 --arch tiny --epochs 0 --out "$work/$1" ||
    { echo "compute-sanitizer is missing, or does not support this machine"; return 77; }
  gtest '*gpu_bf16-Conv/*:Training*:Infer.Tiles*:Infer.Flips*:*Card*:*Save*:*Resume*:*LanguageModel*' \
    compute-sanitizer --tool "$1" --error-exitcode 1
}

within_limit() {
  nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits --id=0 -lms 100 >"$work/used" &
  local watcher=$!
  sleep 0.5
  train huge --size "$huge" --batch-size 1 --epochs 1 --steps-per-epoch 4 --valid-pct 0.01 --memory-limit "${limit_mib}MiB"
  kill $watcher || { echo "it trained, but there is no nvidia-smi to measure it"; return 77; }
  awk -v limit="$limit_mib" 'NR == 1 { before = $1 } $1 > peak { peak = $1 }
    END { print peak - before " MiB at the peak, of " limit; exit peak - before > limit }' "$work/used"
}

# As learn, but stopped after its first step.
resumed() {
  train "$@" --resume --time-limit 0.001
  learn "$@" --resume
}

# The language model, on words that follow each other in a cycle.
language() {
  mkdir -p "$work/text"
  seq "$words" | awk -v kinds=$((words / 50)) '{ print "w" $1 % kinds }' | tee "$work/text/valid.txt" >"$work/text/train.txt"
  # shellcheck disable=SC2086
  language_model train "$work/text" --tokens spaces --devices 0 --epochs 2 --lr 5e-3 $language_sizes --out "$work/language"
  awk -F, 'NR == 2 { first = $2 } END { print "loss " first " to " $2 ", " $NF " tokens/s"; exit !($2 < first) }' \
    "$work/language/history.csv"
}

# ---- The parts ----

part_steps() {
  step doctor 30 unet_doctor --devices 0
  for decoder in fastai smp; do
    step $decoder-beside-pytorch 120 against_pytorch --decoder $decoder --modes channels_last
    step $decoder-profile 60 learn $decoder --decoder $decoder --size "$large" --profile
  done
  step outside-the-arena 40 gtest '*Card.WhatLiesOutside*'
}

part_ops() {
  step planned-convolutions 180 gtest '*Card.EveryPlanned*'
  step nan-through-relu 30 gtest '*Card.NoRelu*:*Overflow.*gpu_*'
  step op-tests 300 gtest "$op_tests-*Card.*:$on_ranks"
  for precision in fp16 fp32; do step $precision 40 learn $precision --precision $precision; done
}

part_volumes() {
  step beside-pytorch 90 volumes_against_pytorch --modes channels_last contiguous
  step planned-convolutions 90 gtest '*Card.VolumeConvolutions*'
  step whole-passes 90 gtest '*Card.VolumePasses*'
  step op-tests 60 gtest "$volume_tests"
  step kernels 60 "$work/tests/unet_bench" --devices 0 --size "$large" --benchmark_min_time=0.03 --benchmark_filter=^volumes
}

part_ranks() {
  local two=(--devices 0,0 --memory-limit 10GiB --sync-bn)
  export UNET_SHARE_GPU=1
  step sync-bn 90 learn two "${two[@]}"
  step no-graph 90 learn two-eager "${two[@]}" --no-graph
  step replay-is-exact 5 same_model two two-eager
  step resume 90 resumed two-resumed "${two[@]}"
  step resume-is-exact 5 same_model two two-resumed
  step spatial 90 learn four "${two[@]}" --devices 0,0,0,0 --parallel spatial --size 128x"$small"
  step compressed 60 learn three "${two[@]}" --devices 0,0,0 --compress-gradients
  step rank-tests 240 gtest "${on_ranks//:/gpu_*:}gpu_*"
  unset UNET_SHARE_GPU
}

part_engines() {
  step untuned 40 learn untuned --size "$large"
  step tuned 200 learn tuned --size "$large" --tune
  step tuned-from-disk 40 learn retuned --size "$large" --tune
  step choice-is-kept 5 same_model tuned retuned
  cp -r "$XDG_CACHE_HOME/libunet/engines" "$results/engines/choices" 2>/dev/null
  step language-model 60 language
  step kernels 200 "$work/tests/unet_bench" --devices 0 --size "$large" --batch-size "$batch" --benchmark_min_time=0.03 \
    ${UNET_REHEARSE:+--benchmark_filter=conv1x1}
}

part_memory() {
  step one-large-image 120 within_limit
  step nearly-full-card 90 gtest '*Card.ARunFits*'
  step device-memory 40 gtest '*Card.APredictionOnDevice*'
  step past-2-to-31 60 gtest '*Card.OurKernelsReach*'
  step model 40 learn model
  step predict 30 unet_predict "$work/model" "$work/shapes/images" --devices 0 --out "$work/masks"
  step eval 30 unet_eval "$work/model" "$work/shapes" --devices 0 --tile $((small * 5 / 8)) --tta
  skip python "its module must be built for that machine's Python; it predicts through the same code as device-memory"
}

part_extras() {
  for decoder in fastai smp; do
    step $decoder-beside-compiled 170 against_pytorch --decoder $decoder --modes compiled
  done
  for encoder in convnext_atto efficientnet_b0; do
    step $encoder 40 learn $encoder --decoder smp --arch $encoder --profile
  done
  step restore 40 unet_train "$work/shapes/images" --devices 0 --pretrained none --task restore --scale 2 \
    --size $((small / 2)) --arch tiny --blur --norm spectral --self-attention --epochs 1 --out "$work/restore"
  for tool in memcheck racecheck; do step $tool 90 sanitized $tool; done
}

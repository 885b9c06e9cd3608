#!/usr/bin/env bash
# Gathers what run.sh needs on a machine that has a GPU and nothing else of ours.
# Usage: assemble.sh BUILD_FOLDER KIT_FOLDER
set -euo pipefail
source=$(dirname "$0")/../..
build=$1
kit=$2

rm -rf "$kit"
mkdir -p "$kit"/{bench,bin,lib,tests}
install -s "$build"/bin/{unet_*,language_model} "$kit/bin"
install -s "$build/tests/unet_tests" "$build/bench/unet_bench" "$kit/tests"
install "$source"/tests/gpu_kit/{parts,run}.sh "$kit"
cp "$source"/bench/{measure,pytorch_networks,pytorch_training,pytorch_volumes}.py "$kit/bench"

# NVIDIA's libraries are too large, and the C library must be the machine's own.
ldd "$kit"/bin/* "$kit"/tests/* | awk '$2 == "=>" {print $3}' | sort -u |
  grep -vE '/lib(cu(dnn|blas|dart)|nccl|nv)[^/]*$|/lib(c|m|dl|rt|pthread|resolv)\.so' |
  xargs cp -L -t "$kit/lib"
cp -rL "$build"/tests/{fastai,nnunet} "$kit/tests"
# The programs share most of their code, which a long window finds.
XZ_OPT=--lzma2=preset=3,dict=64MiB tar -cJf "$kit/programs.tar.xz" -C "$kit" --remove-files bin lib tests

mib=$(du -s --block-size=1M "$kit" | cut -f1)
echo "$kit has $mib MiB. Copy it to a machine with a GPU, and run its run.sh."
[ "$mib" -le 50 ] || { echo "With the repository beside it, it should stay under 60." >&2; exit 1; }

#!/usr/bin/env bash
# Trains on two CPU ranks under each launcher, and expects the bits that --devices cpu,cpu gives. As
# root, it also trains across two network namespaces. Usage: launchers.sh TOOLS_FOLDER
set -euo pipefail
python=$(dirname "$0")/python
work=$(mktemp -d)
hosts=("unet-$$-a" "unet-$$-b")
trap 'rm -rf "$work"; for host in "${hosts[@]}"; do ip netns delete "$host" 2>/dev/null || true; done' EXIT

"$1/unet_shapes" "$work/data" --count 20 --size 48 >/dev/null
train=("$(realpath "$1/unet_train")" "$work/data" --arch tiny --epochs 2 --batch-size 8 --sync-bn --timeout 60)
"${train[@]}" --devices cpu,cpu --out "$work/own" >/dev/null 2>&1
train+=(--devices cpu)

failed=0
# check NAME LAUNCHER...
check() {
  if "${@:2}" "${train[@]}" --out "$work/$1" >"$work/log" 2>&1 &&
    grep -q "2 ranks" "$work/log" && cmp -s "$work"/{own,"$1"}/model.safetensors; then
    echo "ok   $1"
  else
    echo "FAIL $1"
    tail "$work/log"
    failed=1
  fi
}

torchrun=("$python" -m torch.distributed.run --no-python)
check torchrun "${torchrun[@]}" --standalone --nproc-per-node 2
check accelerate "$python" -m accelerate.commands.accelerate_cli launch --multi_gpu --num_processes 2 --no_python
check mpirun /usr/bin/mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n 2

# One torchrun a host, each with one rank.
on_two_hosts() {
  local node=(--nnodes 2 --nproc-per-node 1 --master-addr 10.213.0.1 --master-port 29500)
  ip netns exec "${hosts[1]}" "${torchrun[@]}" "${node[@]}" --node-rank 1 "$@" &
  ip netns exec "${hosts[0]}" "${torchrun[@]}" "${node[@]}" --node-rank 0 "$@" && wait $!
}
if ip netns add "${hosts[0]}" 2>/dev/null && ip netns add "${hosts[1]}"; then
  ip -n "${hosts[0]}" link add wire type veth peer name wire netns "${hosts[1]}"
  for i in 0 1; do
    ip -n "${hosts[i]}" address add "10.213.0.$((i + 1))/24" dev wire
    ip -n "${hosts[i]}" link set wire up
    ip -n "${hosts[i]}" link set lo up
  done
  check two-hosts on_two_hosts
else
  echo "skipped two-hosts: network namespaces need root"
fi
exit $failed

#!/usr/bin/env bash
# Trains on two CPU ranks under each launcher, and expects the bits that --devices cpu,cpu gives. As
# root, it also starts a Slurm cluster of this one machine, and trains across two network namespaces.
# Usage: launchers.sh TOOLS_FOLDER
set -euo pipefail
python=$(dirname "$0")/python
work=$(mktemp -d)
hosts=("unet-$$-a" "unet-$$-b")
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"
      for host in "${hosts[@]}"; do ip netns delete "$host" 2>/dev/null || true; done' EXIT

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

# expect NAME COMMAND...
expect() {
  if "${@:2}" >"$work/log" 2>&1; then echo "ok   $1"; else echo "FAIL $1" && tail "$work/log" && failed=1; fi
}

# Waits for a run's first checkpoint, and gives the process of its rank 1.
second_rank() {
  until [ -f "$work/$1/checkpoint.safetensors" ]; do sleep 0.05; done
  for process in $(pgrep -f "^${train[0]} .*--out $work/$1"); do
    ! grep -qzx RANK=1 "/proc/$process/environ" || echo "$process"
  done
}

long=(--epochs 30 --resume)
"${train[@]}" "${long[@]}" --devices cpu,cpu --out "$work/calm" >/dev/null 2>&1

restarts() {
  "${torchrun[@]}" --standalone --nproc-per-node 2 --max-restarts 1 "${train[@]}" "${long[@]}" --out "$work/again" &
  kill -KILL "$(second_rank again)" && wait $! && grep -q "resuming after" "$work/log" &&
    cmp "$work"/{calm,again}/model.safetensors
}
expect "torchrun restarts a killed rank" restarts

# Two agents stand for two machines, of which the second is lost for good.
shrinks() {
  local elastic=(--nnodes 1:2 --nproc-per-node 1 --max-restarts 3 --local-addr 127.0.0.1 --rdzv-backend c10d
    --rdzv-id $$ --rdzv-endpoint 127.0.0.1:29411) agents=() rank
  for host in true false; do
    "${torchrun[@]}" "${elastic[@]}" --rdzv-conf is_host=$host,last_call_timeout=10,keep_alive_interval=1 \
      "${train[@]}" "${long[@]}" --out "$work/fewer" &
    agents+=($!)
  done
  second_rank fewer >/dev/null
  rank=$(pgrep -P "${agents[1]}" -f "^${train[0]}")
  kill -KILL "${agents[1]}" "$rank" && wait "${agents[0]}" && grep -q "2 ranks" "$work/log" &&
    grep -q '"ranks": 1' "$work/fewer/config.json" && [ "$(wc -l <"$work/fewer/history.csv")" = 31 ]
}
expect "torchrun goes on with fewer ranks" shrinks

if [ "$(id -u)" = 0 ]; then
  # shellcheck source=slurm.sh
  . "$(dirname "$0")/slurm.sh"
  start_slurm "$work/slurm"
  check srun srun --ntasks 2
  check "sbatch and srun" in_batch_script srun
  check "mpirun in a job" salloc --ntasks 2 /usr/bin/mpirun.openmpi --allow-run-as-root --bind-to none
  # Typed there, a command is one process, though the job has two tasks.
  expect "a batch script" in_batch_script "${train[@]}" --out "$work/batch"
  expect "salloc's shell" in_shell_of "salloc --ntasks 2" "${train[@]}" --out "$work/salloc"
  expect "srun --pty" in_shell_of "srun --ntasks 2 --pty bash" "${train[@]}" --out "$work/pty"
else
  echo "skipped Slurm: its daemons need root"
fi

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

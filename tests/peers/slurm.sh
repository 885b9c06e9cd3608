# A Slurm cluster of this one machine, on loopback, with all its files in one folder. Its daemons are the caller's jobs.
# shellcheck shell=bash

start_slurm() {
  export SLURM_CONF=$1/slurm.conf
  chmod 755 "$(dirname "$1")"
  mkdir -p "$1"/{spool,state}
  (umask 077 && head -c 128 /dev/urandom >"$1/key")
  cat >"$SLURM_CONF" <<EOF
ClusterName=unet
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=29417
SlurmdPort=29418
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$1/munge
StateSaveLocation=$1/state
SlurmdSpoolDir=$1/spool
SlurmctldPidFile=$1/slurmctld.pid
SlurmdPidFile=$1/slurmd.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
LaunchParameters=use_interactive_step
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
EOF
  /usr/sbin/munged --foreground --force --socket "$1/munge" --key-file "$1/key" --pid-file "$1/munged.pid" \
    --seed-file "$1/seed" 2>"$1/munged.log" &
  until [ -S "$1/munge" ]; do sleep 0.1; done
  /usr/sbin/slurmctld -D >"$1/slurmctld.log" 2>&1 &
  /usr/sbin/slurmd -D >"$1/slurmd.log" 2>&1 &
  for _ in $(seq 100); do
    [ "$(sinfo --noheader --format %t 2>/dev/null)" != idle ] || return 0
    sleep 0.3
  done
  tail "$1"/*.log
  return 1
}

in_batch_script() {
  local output=${SLURM_CONF%/*}/job.out status=0
  sbatch --wait --ntasks 2 --output "$output" --wrap "${*@Q}" || status=$?
  cat "$output"
  return $status
}

# in_shell_of OPENER COMMAND...: types the command into the shell that the opener gives on a terminal.
in_shell_of() {
  local words=("${@:2}") said
  said=$({ echo "${words[*]@Q}; exit"; sleep 5; } | SHELL=/bin/bash timeout 50 script --quiet --command "$1" /dev/null)
  echo "$said"
  grep -q "the model is" <<<"$said"
}

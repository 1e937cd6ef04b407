#!/usr/bin/env bash
# Runs `srun bayzzer fuzz` on a real Slurm of two nodes, and checks the result. The cluster lives in
# a temporary folder and in a network namespace that has only loopback. It needs root.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

((EUID == 0)) || fail "Slurm's daemons need root" "run $0 as root, best in a container"
prefix=$target/slurm-prefix
# The script starts itself again inside the namespaces, which keeps its process ID.
if [[ ${isolated_process:-} != "$$" ]]; then
  # Installing them could start system services, so that is left to the user.
  for program in slurmctld slurmd srun munged ip; do
    command -v "$program" >/dev/null ||
      fail "$program is not on PATH" "apt-get install --no-install-recommends slurm-wlm munge iproute2"
  done
  "$root/scripts/install.sh" --prefix "$prefix" --afl bundled --svf no >/dev/null
  isolated_process=$$ exec unshare --net --uts "$0"
fi

export PATH=$prefix/bin:$PATH
export AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
work=$(mktemp -d)
export SLURM_CONF=$work/slurm.conf
nodes=(node1 node2)

# The jobs go first, as they would outlive the daemons.
stop_cluster() {
  local status=$? started
  ((status == 0)) || tail -n 15 "$work"/*.log >&2 || true
  if timeout 10 scancel --partition=all 2>/dev/null; then waits_for is_queue_empty || true; fi
  mapfile -t started < <(jobs -pr)
  ((${#started[@]} == 0)) || kill "${started[@]}"
  wait
  rm -rf "$work"
}

# waits_for COMMAND...: until it succeeds, for about a minute.
waits_for() {
  local deadline=$((SECONDS + 60))
  until "$@" 2>/dev/null; do
    ((SECONDS < deadline)) || return 1
    sleep 0.5
  done
}

# expect WHAT COMMAND...
expect() {
  waits_for "${@:2}" || fail "expected: $1" "see the logs that follow"
  say "Checked: $1"
}

are_nodes_idle() { [[ $(sinfo --noheader --states=idle --format=%D) == "${#nodes[@]}" ]]; }
is_queue_empty() { [[ -z $(squeue --noheader) ]]; }
has_status() { bayzzer status "$1" --json | grep "$2" >/dev/null; }
has_instances() { [[ $(cd out && echo */) == "$1" ]]; }
has_one_main() { [[ $(echo out/*/is_main_node) == out/default/is_main_node ]]; }
is_nothing_left() { [[ -z $(find /proc/[0-9]*/exe -lname "$work/target") ]]; }

start_cluster() {
  ip link set lo up
  # With no address but 127.0.0.1, the resolver takes the machine to be without IPv4.
  ip address add 127.0.0.2/8 dev lo
  hostname localhost
  # munged wants its socket to be within everyone's reach.
  chmod 755 "$work"
  mkdir state "${nodes[@]}"
  cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/%n.pid
SlurmdSpoolDir=$work/%n
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=2
PartitionName=all Nodes=ALL Default=YES
CONF
  mungekey --create --keyfile=munge.key
  munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
    --pid-file="$work/munge.pid" --seed-file="$work/munge.seed" &>munged.log &
  expect "munged listens" test -S munge.socket
  slurmctld -D &>slurmctld.log &
  for node in "${nodes[@]}"; do slurmd -D -N "$node" &>"$node.log" & done
  expect "both nodes are idle" are_nodes_idle
}

trap stop_cluster EXIT
cd "$work"
bayzzer-cc -O1 -DPERSISTENT "$root/tests/programs/siblings.c" -o target
mkdir in
printf '\0\0' >in/seed
start_cluster

say "Two tasks of two instances, until scancel"
srun -N 2 -n 2 bayzzer fuzz -i in -o out -j 2 --afl=-t2000 -- ./target &>first.log &
expect "four instances run" has_status out '"instances": 4'
expect "each has a folder" has_instances "default/ secondary-1/ task1-0/ task1-1/"
expect "only one is the main instance" has_one_main
expect "the fault is triggered" has_status out '"replay": "confirmed"'
scancel --partition=all
expect "the job ends" is_queue_empty
expect "no instance is left" has_status out '"instances": 0'
expect "no target is left" is_nothing_left

say "Resuming with three tasks, for 10 s"
srun -N 2 -n 3 bayzzer fuzz -i in -o out -V 10 --afl=-t2000 -- ./target &>second.log
expect "task 1 resumed" grep -q "session resume" out/task1-0.log
expect "task 2 joined" has_instances "default/ secondary-1/ task1-0/ task1-1/ task2-0/"

say "A batch script without srun"
sbatch --quiet --wait -n 2 --output=batch.log \
  --wrap "bayzzer fuzz -i in -o batch -j 2 -V 10 --afl=-t2000 -- ./target"
expect "it triggers the fault" has_status batch '"replay": "confirmed"'
bayzzer status out

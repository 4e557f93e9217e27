#!/bin/bash
# Audits RSA keys under Slurm. It saves before the time limit, and requeues itself until the report is done.
#
#   sbatch audit.sbatch REPORT INPUT... [OPTIONS OF pqrsa rsa audit]
#
# The site's settings. Edit them here, or give them to sbatch; docs/slurm.md explains each.
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=8
#SBATCH --time=24:00:00
#SBATCH --signal=USR1@900
##SBATCH --gpus-per-task=1
##SBATCH --mem-per-cpu=8G
##SBATCH --partition=gpu
#
#SBATCH --job-name=pqrsa-audit
#SBATCH --output=pqrsa-audit-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
set -euo pipefail

# --- settings
pqrsa=${PQRSA:-pqrsa}
name=${1:?usage: sbatch audit.sbatch REPORT INPUT... [OPTIONS]}
options=("${@:2}")
# --- end of settings

# The job ends with status 1 if any key was factored.
command=("$pqrsa" rsa audit --output="$name" "${options[@]}")

# From here on, the job scripts are alike. sbatch copies a script, so each has to stand alone.
mpi=${PQRSA_SLURM_MPI:-pmix}
max_failures=${PQRSA_SLURM_FAILURES:-3}
: "${SLURM_JOB_ID:?submit this script with sbatch}"

backend_given=false
for option in "${options[@]}"; do
  case $option in
    --backend | --backend=*) backend_given=true ;;
  esac
done

# A job that holds GPUs must fail if it cannot use them, and not fall back to the CPU. Slurm sets these variables
# only in such a job, however it asked for them.
if [[ -n ${SLURM_JOB_GPUS:-}${SLURM_GPUS_ON_NODE:-} && $backend_given == false ]]; then
  command+=(--backend cuda)
fi

# One task of an array has the number of the whole array as its own, so tasks go by their places.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
say() { printf 'job %s: %s\n' "$job" "$1" >&2; }
job_field() { squeue --noheader --jobs="$job" --format="$1"; }

# srun exits 1 after a kill for lack of memory, or if it cannot launch. So does pqrsa for a bad ciphertext, which
# this file tells from those.
export PQRSA_EXIT_FILE=$PWD/.pqrsa-exit-$job
rm -f "$PQRSA_EXIT_FILE"

# Some releases of srun do not inherit --cpus-per-task.
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
# When a rank dies, the others would wait for it forever, so --wait ends them. --kill-on-bad-exit would also
# kill ranks that are leaving in good order, and their status would be lost.
status=0
srun --mpi="$mpi" --kill-on-bad-exit=0 --wait="${SLURM_WAIT:-60}" "${command[@]}" || status=$?
own_status=$(cat "$PQRSA_EXIT_FILE" 2>/dev/null) || true
rm -f "$PQRSA_EXIT_FILE"
if ((status == 1)); then status=${own_status:-$status}; fi

if ((status == 0)); then
  exit 0
elif ((status == 2)) || [[ $status == 1 && -n $own_status ]]; then
  say "status $status, which another run would not mend"
  exit "$status"
fi

# Slurm has itself dealt with a job that was cancelled or preempted, or that lost a node.
[[ $(job_field %T) == RUNNING ]] || exit "$status"

# The job's comment outlives a requeue, so it counts the failures since the last orderly stop.
failures=0
if ((status != 75)); then
  [[ $(job_field %k) =~ ^failures:([0-9]+)$ ]] && failures=${BASH_REMATCH[1]}
  failures=$((failures + 1))
  say "status $status, failure $failures of at most $max_failures in a row"
  ((failures < max_failures)) || exit "$status"
fi
scontrol update JobId="$job" Comment="failures:$failures"
say "requeueing"
scontrol requeue "$job"

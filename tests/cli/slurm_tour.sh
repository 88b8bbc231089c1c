#!/usr/bin/env bash
# Uses Slurm's commands in the present folder, and prints what they say. Ids and the host's name are
# left out, so that Slurm and allot should print the same.
# shellcheck disable=SC2016
host=$(hostname)

echo '# what a request becomes'
while read -r line; do
  printf '#!/bin/sh\n#SBATCH -J job\n#SBATCH %s\ntrue\n#SBATCH -J late\n' "$line" >job.sh
  if id=$(sbatch --parsable --begin=now+1day job.sh 2>/dev/null); then
    echo "$line: $(squeue -h -r -j "$id" -o '%j|%.12l|%4C|%t|%D|%K' | sort)"
    scancel "$id"
  else
    echo "$line: refused"
  fi
done <<'END'
-t 90
-t 1:01
--time=1:02:03
--time=2-3
--time 2-3:04
-t2-03:04:05 # with a comment
-t 5 --time=0
-t UNLIMITED
-t 100:00:00
-t 1h
--mem=1.5G
--job-name="two # words" -n2
--job=it\'s -c2
-J two words
--ntasks-per-node=2
--no-such-option
--array=0-15:4%2
--array=1,3,5-7
--array=9
--array=5-1
END

echo '# what a script is told'
cat >job.sh <<'END'
#!/bin/bash
#SBATCH -J told -n 2 -c 1 --gres=gpu:2 --mem=1g -a 3-7:4 -o %x-%3a-%%.out -e %x-%a.err
for name in NTASKS NPROCS CPUS_PER_TASK NNODES JOB_NUM_NODES JOB_NAME MEM_PER_NODE GPUS_ON_NODE PROCID \
  LOCALID NODEID TASKS_PER_NODE ARRAY_TASK_{ID,COUNT,MIN,MAX,STEP} NTASKS_PER_NODE GPUS RESTART_COUNT; do
  echo "$name=$(printenv "SLURM_$name")"
done
test "$SLURM_JOB_ID" = "$SLURM_JOBID" -a "$SLURM_SUBMIT_DIR" = "$PWD" && echo "arguments: $*"
scontrol show hostnames "$SLURM_JOB_NODELIST"
srun -l sh -c 'echo $SLURM_PROCID $SLURM_LOCALID of $SLURM_NTASKS in step $SLURM_STEP_ID' | sort
srun --gpus-per-task=1 sh -c 'echo $CUDA_VISIBLE_DEVICES | tr , "\n" | wc -l'
srun -n1 sh -c 'echo $SLURM_NTASKS in step $SLURM_STEP_ID'
srun sh -c 'exit $((SLURM_PROCID + 3))' 2>/dev/null; echo "status $?"
echo oops >&2
END
sbatch -W job.sh one -n >/dev/null 2>&1
tail -n 99 told-* | sed "s/^$host$/HOST/"

echo '# dependencies'
first=$(sbatch --parsable -o /dev/null --wrap 'until [ -e go ]; do sleep 0.1; done; exit 3')
for condition in afterok afterany afternotok; do
  last=$(sbatch --parsable -J next -o /dev/null -d "$condition:$first" --wrap "touch ran-$condition")
done
squeue -h -n next -t PD -o '%.2t %.6D %j'
touch go
sbatch -Q -W -o /dev/null -d "afterany:$((last - 1)):$last" --wrap 'exit 5'
echo "status $?" ran-*
scancel -n next

echo '# lists'
scontrol show hostnames 'n[08-10,3],r[1-2]c[1-2],login'
squeue -n none
squeue -n none -o '%i %.9P %u %T %M %l %N'
